// Writes the tests' images into the folders named, as the fuzzers' first corpus.

#include <filesystem>
#include <fstream>
#include <string>

#include "support/make_jpeg.h"

namespace {

using Bytes = std::vector<std::uint8_t>;

// A baseline file of one scan, with its height moved to a DNL segment.
Bytes with_deferred_height(Bytes file) {
  constexpr std::uint8_t kFrame[] = {0xFF, 0xC0};
  const auto height = std::search(file.begin(), file.end(), kFrame, std::end(kFrame)) + 5;
  const Bytes segment = {0xFF, 0xDC, 0, 4, height[0], height[1]};
  std::fill_n(height, 2, 0);
  file.insert(file.end() - 2, segment.begin(), segment.end());
  return file;
}

}  // namespace

int main(int count, char** arguments) {
  using namespace foveal::test;
  std::vector<Bytes> seeds = {with_deferred_height(make_jpeg({.restart_interval = 3}))};
  for (const JpegRecipe& recipe : varied_jpeg_recipes(19, 37)) seeds.push_back(make_jpeg(recipe));
  std::minstd_rand random;
  for (int i = 0; i < 120; ++i)
    seeds.push_back(make_jpeg(random_jpeg_recipe(1 + i, 90 - i / 2, random)));
  // Two of several chunks, and one that deserves threads.
  seeds.push_back(make_jpeg({.height = 300, .width = 300, .quality = 100}));
  seeds.push_back(make_jpeg({.height = 200,
                             .width = 260,
                             .restart_interval = 20,
                             .quality = 100,
                             .codes = JpegCodes::kEqual}));
  seeds.push_back(
      make_jpeg({.height = 1100, .width = 500, .content = JpegContent::kPatches, .quality = 3}));

  for (int i = 1; i < count; ++i) {
    const std::filesystem::path folder = arguments[i];
    std::filesystem::create_directories(folder);
    for (std::size_t n = 0; n < seeds.size(); ++n) {
      std::ofstream file(folder / ("seed" + std::to_string(n) + ".jpg"), std::ios::binary);
      if (!file.write(reinterpret_cast<const char*>(seeds[n].data()), std::ssize(seeds[n])))
        return 1;
    }
  }
  return 0;
}

// Damages files at random, and holds foveal's verdicts against those of plain libjpeg.

#include <algorithm>
#include <csetjmp>
#include <random>
#include <vector>

#include "foveal/ops/decode_jpeg.h"
#include "foveal/ops/load_batch.h"
#include "support/helpers.h"
#include "support/make_jpeg.h"

namespace foveal::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

// The first error or warning of a whole decode, as any program does it. Empty if there is none.
std::string libjpeg_objection(const Bytes& file) {
  jpeg_decompress_struct decompressor{};
  jpeg_error_mgr errors{};
  std::jmp_buf objection;
  decompressor.err = jpeg_std_error(&errors);
  decompressor.client_data = &objection;
  errors.error_exit = [](j_common_ptr common) {
    std::longjmp(*static_cast<std::jmp_buf*>(common->client_data), 1);
  };
  errors.output_message = errors.error_exit;
  jpeg_create_decompress(&decompressor);
  Bytes row(4 << 16);
  if (setjmp(objection) != 0) {
    char message[JMSG_LENGTH_MAX];
    errors.format_message(reinterpret_cast<j_common_ptr>(&decompressor), message);
    jpeg_destroy_decompress(&decompressor);
    return message;
  }
  jpeg_mem_src(&decompressor, file.data(), file.size());
  jpeg_read_header(&decompressor, TRUE);
  jpeg_start_decompress(&decompressor);
  for (JSAMPROW rows = row.data(); decompressor.output_scanline < decompressor.output_height;) {
    jpeg_read_scanlines(&decompressor, &rows, 1);
  }
  jpeg_finish_decompress(&decompressor);
  jpeg_destroy_decompress(&decompressor);
  return {};
}

// One bit flipped, or a run of 16 or 512 bytes overwritten with noise or zeros.
Bytes damaged(Bytes file, std::mt19937& random) {
  const std::size_t reach = random() % 4 == 0 ? 700 : file.size();
  const std::size_t start = random() % std::min(reach, file.size());
  const unsigned kind = random() % 5;
  if (kind == 0) {
    file[start] ^= 1 << random() % 8;
    return file;
  }
  const std::size_t end = std::min(start + (kind <= 2 ? 16 : 512), file.size());
  for (std::size_t i = start; i < end; ++i) file[i] = kind % 2 == 0 ? 0 : random();
  return file;
}

constexpr Region kTop{0, 8, 24, 40};

// The pixels of the whole image, of a region or of a batch's crop. Empty if foveal objects.
Bytes silent_pixels(const Bytes& file, int way) {
  bool is_suspect = false;
  try {
    if (way == 2) {
      const std::vector<BatchSource> sources = {ImageSource(file)};
      const Batch batch = load_batch(sources, {.height = kTop.height,
                                               .width = kTop.width,
                                               .crops = {{kTop}},
                                               .dtype = DType::kUInt8,
                                               .apply_orientation = false,
                                               .max_pixels = 1 << 16});
      return batch.suspect.empty() ? values<std::uint8_t>(batch.images) : Bytes();
    }
    const Tensor image =
        decode_jpeg(file, {.apply_orientation = false,
                           .region = way == 1 ? std::optional(kTop) : std::nullopt,
                           .max_pixels = 1 << 16,
                           .on_suspect = [&](const std::string&) { is_suspect = true; }});
    return is_suspect ? Bytes() : values<std::uint8_t>(image);
  } catch (const Error&) {
    return {};
  }
}

TEST(JpegDamage, NoneThatLibjpegDetectsChangesPixelsInSilence) {
  std::mt19937 random;
  int detected = 0;
  std::vector<JpegRecipe> recipes = varied_jpeg_recipes(80, 72);
  std::minstd_rand choices;
  for (int i = 0; i < 6; ++i) recipes.push_back(random_jpeg_recipe(80, 72, choices));
  for (const JpegRecipe& recipe : recipes) {
    const Bytes sound = make_jpeg(recipe);
    const Bytes expected[] = {silent_pixels(sound, 0), silent_pixels(sound, 1),
                              silent_pixels(sound, 2)};
    ASSERT_THAT(expected, ::testing::Each(::testing::Not(::testing::IsEmpty())));
    for (int trial = 0; trial < (recipe.arithmetic ? 30 : 240); ++trial) {
      const Bytes file = damaged(sound, random);
      const int way = trial % 3;
      const Bytes pixels = silent_pixels(file, way);
      if (pixels == expected[way]) continue;
      detected += pixels.empty() ? 1 : 0;
      if (pixels.empty()) continue;
      // libjpeg also warns of every missing end marker, which is no sign of changed pixels.
      EXPECT_THAT(libjpeg_objection(file), ::testing::AnyOf("", "Premature end of JPEG file"))
          << "arithmetic " << recipe.arithmetic << ", way " << way << ", script "
          << static_cast<int>(recipe.script) << ", from offset "
          << std::ranges::mismatch(file, sound).in1 - file.begin() << " of " << file.size();
    }
  }
  EXPECT_GT(detected, 1000);
}

TEST(JpegDamage, BelowARegionIsForgivenAsInTheWholeImage) {
  Bytes file = make_jpeg({.arithmetic = true, .restart_interval = 2});
  const Bytes third_restart = {0xFF, 0xD2};
  std::ranges::search(file, third_restart).back() = 0xD8;
  int warnings = 0;
  DecodeJpegOptions options{.allow_truncated = true,
                            .on_truncated = [&](const std::string&) { ++warnings; }};
  EXPECT_EQ(decode_jpeg(std::span<const std::uint8_t>(file), options).size(0), 43);
  options.region = Region{.top = 0, .left = 0, .height = 1, .width = 1};
  EXPECT_EQ(decode_jpeg(std::span<const std::uint8_t>(file), options).size(0), 1);
  EXPECT_EQ(warnings, 2);
}

}  // namespace
}  // namespace foveal::test

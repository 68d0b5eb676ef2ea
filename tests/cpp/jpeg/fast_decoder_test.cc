// Holds our own decoder to libjpeg-turbo. Equal pixels would prove nothing after a hand-over, so
// the tests also see that there was none.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "core/parallel.h"
#include "foveal/ops/decode_jpeg.h"
#include "support/helpers.h"
#include "support/jpeg_outcome.h"
#include "support/make_jpeg.h"
#include "support/metered_allocator.h"

namespace foveal::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

// Returns whether libjpeg-turbo had no part in it, on any target.
bool expect_libjpegs_outcome(const Bytes& file, const JpegRequest& request = {}) {
  const JpegOutcome expected = jpeg_outcome(file, JpegDecoder::kLibjpeg, request);
  bool is_our_own = true;
  on_each_simd_target([&] {
    const JpegOutcome outcome = jpeg_outcome(file, JpegDecoder::kChosen, request);
    EXPECT_EQ(outcome.messages, expected.messages);
    EXPECT_TRUE(outcome.pixels == expected.pixels);
    is_our_own = is_our_own && outcome.is_our_own;
  });
  return is_our_own;
}

TEST(FastJpeg, HasLibjpegsPixelsAtEverySmallSize) {
  std::minstd_rand random;
  for (int height = 1; height <= 18; ++height) {
    for (int width = 1; width <= 18; ++width) {
      SCOPED_TRACE(testing::Message() << height << 'x' << width);
      const bool is_our_own =
          expect_libjpegs_outcome(make_jpeg(random_jpeg_recipe(height, width, random)));
      EXPECT_TRUE(is_our_own || width <= 4);
    }
  }
}

TEST(FastJpeg, HasLibjpegsPixelsAtEveryQualityForAnyRequest) {
  std::minstd_rand random;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    // One in ten is wider than a group of MCUs.
    JpegRecipe recipe = trial % 10 == 0
                            ? random_jpeg_recipe(20, 520 + trial, random)
                            : random_jpeg_recipe(20 + trial % 37, 40 + trial % 53, random);
    recipe.quality = 1 + trial / 2;
    const bool is_our_own = expect_libjpegs_outcome(make_jpeg(recipe), random_jpeg_request(random));
    EXPECT_TRUE(is_our_own || recipe.codes == JpegCodes::kRandom ||
                recipe.codes == JpegCodes::kLongest);
  }
}

TEST(FastJpeg, JoinsItsStreamsOverSeveralChunks) {
  // With codes of one length, the streams may never meet.
  for (const JpegCodes codes : {JpegCodes::kOptimized, JpegCodes::kStandard, JpegCodes::kEqual}) {
    for (const unsigned restart_interval : {0, 3}) {
      EXPECT_TRUE(expect_libjpegs_outcome(make_jpeg({.height = 200,
                                                     .width = 260,
                                                     .restart_interval = restart_interval,
                                                     .quality = 100,
                                                     .codes = codes})));
    }
  }
}

TEST(FastJpeg, LeavesAScanOfLongCodesToLibjpeg) {
  EXPECT_FALSE(expect_libjpegs_outcome(
      make_jpeg({.height = 200, .width = 260, .codes = JpegCodes::kLongest})));
}

TEST(FastJpeg, HasLibjpegsOutcomeOnThreads) {
  const int before = get_num_threads();
  set_num_threads(3);
  for (const int vertical : {1, 2}) {
    const Bytes file = make_jpeg({.height = 1100,
                                  .width = 500,
                                  .vertical = vertical,
                                  .restart_interval = vertical == 1 ? 5U : 0,
                                  .content = JpegContent::kPatches});
    Bytes damaged = file;
    std::fill_n(damaged.begin() + std::ssize(file) / 2, 40, 0xFF);
    const JpegRequest request{.limits = {.allow_truncated = true}};
    const JpegOutcome outcome = jpeg_outcome(file, JpegDecoder::kChosen, request);
    EXPECT_TRUE(outcome.is_our_own);
    EXPECT_TRUE(outcome == jpeg_outcome(file, JpegDecoder::kLibjpeg, request));
    EXPECT_TRUE(jpeg_outcome(damaged, JpegDecoder::kChosen, request) ==
                jpeg_outcome(damaged, JpegDecoder::kLibjpeg, request));
  }
  set_num_threads(before);
}

TEST(FastJpeg, LeavesDamageToLibjpeg) {
  std::minstd_rand random;
  int handed_over = 0;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    Bytes file = make_jpeg(random_jpeg_recipe(40, 50, random));
    file[file.size() - 1 - random() % (file.size() / 2)] ^= 1 << trial % 8;
    handed_over += expect_libjpegs_outcome(file, random_jpeg_request(random)) ? 0 : 1;
  }
  EXPECT_GT(handed_over, 50);
}

TEST(FastJpeg, NeedsNoMoreMemoryForMoreRows) {
  for (const JpegScript script : {JpegScript::kInterleaved, JpegScript::kProgressive}) {
    const auto peak = [&](int height) {
      MeteredAllocator allocator;
      decode_jpeg(make_jpeg({.height = height, .width = 256, .script = script, .quality = 100}), {},
                  serial({.allocator = &allocator}));
      return allocator.peak();
    };
    const std::size_t small = peak(200);
    EXPECT_GT(small, 0U);
    EXPECT_EQ(peak(800), small);
  }
}

TEST(FastJpeg, HasLibjpegsOutcomeOnTheCollectedFiles) {
  const char* const data = std::getenv("FOVEAL_DATA");
  if (data == nullptr || !std::filesystem::is_directory(data)) {
    GTEST_SKIP() << "FOVEAL_DATA does not name a folder of images";
  }
  std::minstd_rand random;
  int own = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data)) {
    // The Python tests have the larger ones.
    if (entry.path().extension() != ".jpg" || entry.file_size() > 50'000) continue;
    SCOPED_TRACE(entry.path());
    Bytes file(entry.file_size());
    std::ifstream(entry.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(file.data()), std::ssize(file));
    JpegRequest request = random_jpeg_request(random);
    request.limits.max_pixels = 1 << 17;
    own += expect_libjpegs_outcome(file, request) ? 1 : 0;
  }
  EXPECT_GT(own, 20);
}

}  // namespace
}  // namespace foveal::test

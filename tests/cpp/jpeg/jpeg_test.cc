#include <algorithm>
#include <vector>

#include "codec/decoder.h"
#include "foveal/ops/decode_jpeg.h"
#include "image/color.h"
#include "support/guarded_buffer.h"
#include "support/helpers.h"
#include "support/make_jpeg.h"

namespace foveal::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using ::testing::HasSubstr;

Bytes decode(const Bytes& file, const DecodeJpegOptions& options = {}) {
  return values<std::uint8_t>(decode_jpeg(file, options));
}

// The rows of a region, as the batch loader reads them.
Bytes stream(const Bytes& file, const Region& region, int downscale) {
  const Context context;
  const ImageSource source(file);
  const codec::EncodedImage image("test", "source", source, context);
  const auto decoder = codec::open_decoder(image, {}, context);
  decoder->start(region, codec::RowFormat::kRgb, downscale);
  Bytes pixels(region.height * region.width * 3);
  decoder->read_rows(pixels.data(), region.width * 3, region.height);
  const codec::Flaws flaws = decoder->finish();
  EXPECT_FALSE(flaws.truncated || flaws.suspect);
  return pixels;
}

Bytes crop(const Bytes& pixels, std::int64_t width, const Region& region) {
  Bytes part;
  for (std::int64_t y = region.top; y < region.top + region.height; ++y) {
    const std::uint8_t* first = &pixels[(y * width + region.left) * 3];
    part.insert(part.end(), first, first + region.width * 3);
  }
  return part;
}

TEST(Jpeg, TheProbeAndTheShapeFunctionDescribeTheResult) {
  for (const JpegRecipe& recipe : varied_jpeg_recipes(43, 61)) {
    const Bytes file = make_jpeg(recipe);
    const JpegInfo info = probe_jpeg(file);
    EXPECT_EQ(info.height, 43);
    EXPECT_EQ(info.width, 61);
    EXPECT_EQ(info.orientation, recipe.orientation);
    EXPECT_EQ(info.arithmetic, recipe.arithmetic);
    EXPECT_EQ(info.progressive(), recipe.script == JpegScript::kProgressive);
    const DecodeJpegOptions options{.color = Color::kUnchanged, .strict = true};
    EXPECT_EQ(decode_jpeg(file, options).spec(), infer_decode_jpeg(info, options));
    EXPECT_EQ(detect_format(file), "JPEG");
  }
}

TEST(Jpeg, EveryCodingOfTheSameCoefficientsGivesTheSamePixels) {
  for (JpegRecipe recipe : varied_jpeg_recipes(43, 61)) {
    Bytes file = make_jpeg(recipe);
    recipe.script = JpegScript::kInterleaved;
    recipe.arithmetic = false;
    recipe.restart_interval = 0;
    const Bytes expected = decode(make_jpeg(recipe));
    EXPECT_EQ(decode(file), expected);
    file.resize(file.size() - 2);
    EXPECT_EQ(decode(file), expected) << "without the end marker";
  }
}

TEST(Jpeg, RegionsAreCropsAtEveryScale) {
  std::minstd_rand random;
  std::vector<JpegRecipe> recipes = varied_jpeg_recipes(99, 131);
  recipes.push_back({.height = 99, .width = 131, .horizontal = 4, .vertical = 2});
  recipes.push_back({.height = 99, .width = 131, .horizontal = 2, .vertical = 4});
  for (const JpegRecipe& recipe : recipes) {
    const Bytes file = make_jpeg(recipe);
    for (const int downscale : {1, 2, 4, 8}) {
      const std::int64_t height = divide_up(99, downscale);
      const std::int64_t width = divide_up(131, downscale);
      const Bytes whole = stream(file, {0, 0, height, width}, downscale);
      if (downscale == 1) {
        EXPECT_EQ(whole, decode(file, {.apply_orientation = false}));
      }
      for (int trial = 0; trial < 8; ++trial) {
        Region region{.top = std::int64_t(random() % height),
                      .left = std::int64_t(random() % width)};
        region.height = 1 + std::int64_t(random() % (height - region.top));
        region.width = 1 + std::int64_t(random() % (width - region.left));
        ASSERT_EQ(stream(file, region, downscale), crop(whole, width, region))
            << recipe.horizontal << 'x' << recipe.vertical << " at 1/" << downscale << ", "
            << Shape{region.top, region.left, region.height, region.width};
      }
    }
  }
}

TEST(Jpeg, NoCutIsReadPastItsEnd) {
  for (const JpegScript script :
       {JpegScript::kInterleaved, JpegScript::kScanPerChannel, JpegScript::kProgressive}) {
    const Bytes file = make_jpeg({.height = 20, .width = 30, .script = script, .orientation = 6});
    for (std::size_t size = 2; size + 3 < file.size(); ++size) {
      const GuardedBuffer<std::uint8_t> cut(size);
      std::copy_n(file.begin(), size, cut.data());
      EXPECT_THAT(error_from(ErrorCode::kDecode, [&] { decode_jpeg(cut.span()); }),
                  HasSubstr("truncated"))
          << size;
    }
  }
}

TEST(Jpeg, AllowedDamageIsReported) {
  Bytes file = make_jpeg();
  file.resize(file.size() / 2);
  std::string message;
  decode(file,
         {.allow_truncated = true, .on_truncated = [&](const auto& text) { message = text; }});
  EXPECT_THAT(message, HasSubstr("decode_jpeg: source is truncated"));
}

TEST(Jpeg, ALongDecodeCanBeInterrupted) {
  const Context context{.interrupted = [] { return true; }};
  for (const JpegScript script : {JpegScript::kInterleaved, JpegScript::kProgressive}) {
    const Bytes file = make_jpeg({1500, 1500, JCS_GRAYSCALE, 1, 1, script});
    EXPECT_THAT(error_from(ErrorCode::kInterrupted, [&] { decode_jpeg(file, {}, context); }),
                HasSubstr("decode_jpeg"));
  }
}

TEST(Jpeg, TextIsAPath) {
  EXPECT_EQ(error_from(ErrorCode::kFileNotFound, [] { probe_jpeg("no/such.jpg"); }),
            "probe_jpeg: source 'no/such.jpg' does not exist");
}

TEST(Color, ConversionsStayInsideTheirRows) {
  on_each_simd_target([] {
    for (int count = 1; count < 100; ++count) {
      using enum image::PixelFormat;
      for (const image::PixelFormat from_format : {kGray, kRgb, kCmyk}) {
        for (const image::PixelFormat to_format : {kGray, kRgb}) {
          const int samples = count * samples_per_pixel(to_format);
          const GuardedBuffer<std::uint8_t> from(count * samples_per_pixel(from_format));
          const GuardedBuffer<std::uint8_t> to(samples);
          std::ranges::fill(from.span(), 100);
          image::convert_row(from.data(), from_format, to.data(), to_format, count, 8);
          // Inks of 100 leave 155 * 155 / 255 of the light.
          EXPECT_EQ(std::ranges::count(to.span(), from_format == kCmyk ? 94 : 100), samples);
        }
      }
    }
  });
}

}  // namespace
}  // namespace foveal::test

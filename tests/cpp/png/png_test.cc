#include "foveal/ops/decode_image.h"
#include "support/helpers.h"
#include "support/libpng.h"
#include "support/make_png.h"

namespace foveal::test {
namespace {

using testing::HasSubstr;

void expect_libpngs_pixels(const PngRecipe& recipe) {
  const std::vector<std::uint8_t> file = make_png(recipe);
  for (const Color color : {Color::kRgb, Color::kRgba, Color::kUnchanged}) {
    const Libpng reference(file, color);
    ASSERT_EQ(reference.error + reference.warning, "");
    on_each_simd_target([&] {
      EXPECT_TRUE(reference.matches(decode_image(file, {.color = color})));
      const Tensor part = decode_image(file, {.color = color, .region = Region{17, 5, 3, 11}});
      EXPECT_TRUE(reference.matches(part, 17, 5));
    });
  }
}

TEST(Png, HasLibpngsPixels) {
  for (const PngKind& kind : kPngKinds) {
    for (const unsigned filters : {0b00101, 0b00111, 0b10111, 0b11111}) {
      for (const bool is_interlaced : {false, true}) {
        SCOPED_TRACE(testing::Message() << +kind.color_type << ' ' << +kind.depth << ' ' << filters
                                        << ' ' << is_interlaced);
        expect_libpngs_pixels({.kind = kind,
                               .is_interlaced = is_interlaced,
                               .filters = filters,
                               .has_transparency = is_interlaced});
      }
    }
  }
}

TEST(Png, ACutAnywhereIsRefusedOrSalvaged) {
  const std::vector<std::uint8_t> file =
      make_png({.height = 19, .width = 5, .byte_mask = 3, .chunk_bytes = 50});
  constexpr std::ptrdiff_t kFirstData = 42;
  constexpr std::ptrdiff_t kEndChunk = 12;
  for (std::ptrdiff_t size = kFirstData; size < std::ssize(file) - kEndChunk; ++size) {
    const std::vector<std::uint8_t> cut(file.begin(), file.begin() + size);
    EXPECT_THAT(error_from(ErrorCode::kDecode, [&] { decode_image(cut); }), HasSubstr("truncated"));
    EXPECT_EQ(decode_image(cut, {.allow_truncated = true}).shape(), Shape({19, 5, 3}));
  }
}

TEST(Png, OtherFormatsAreRefusedByName) {
  const std::vector<std::uint8_t> gif = {'G', 'I', 'F', '8', '9', 'a'};
  EXPECT_EQ(error_from(ErrorCode::kDecode, [&] { decode_image(gif); }),
            "decode_image: source is a GIF file, not a JPEG or a PNG");
  EXPECT_EQ(error_from(ErrorCode::kDecode, [&] { probe_image(gif); }),
            "probe_image: source is a GIF file, not a JPEG or a PNG");
}

}  // namespace
}  // namespace foveal::test

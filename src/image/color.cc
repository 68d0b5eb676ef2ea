#include "image/color.h"

#include <cstring>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/color.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each target.
HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

// a * b / white, rounded to nearest.
HWY_INLINE std::uint8_t multiply(std::uint8_t a, std::uint8_t b, std::uint8_t /*white is 255*/) {
  const auto product = static_cast<std::uint16_t>(a * b + 128);
  return static_cast<std::uint8_t>(static_cast<std::uint16_t>(product + (product >> 8)) >> 8);
}

HWY_INLINE std::uint16_t multiply(std::uint16_t a, std::uint16_t b, std::uint16_t white) {
  return static_cast<std::uint16_t>((std::uint32_t{a} * b + white / 2) / white);
}

template <PixelFormat kFrom, PixelFormat kTo, class T>
void convert(const T* HWY_RESTRICT from, T* HWY_RESTRICT to, std::int64_t count, T white) {
  for (std::int64_t x = 0; x < count; ++x) {
    const T* pixel = from + x * samples_per_pixel(kFrom);
    T rgb[3];
    for (int c = 0; c < 3; ++c) {
      if constexpr (kFrom == PixelFormat::kCmyk || kFrom == PixelFormat::kInvertedCmyk) {
        constexpr bool kInverted = kFrom == PixelFormat::kInvertedCmyk;
        const T light = kInverted ? pixel[3] : white - pixel[3];
        const T ink = kInverted ? white - pixel[c] : pixel[c];
        rgb[c] = light - multiply(ink, light, white);
      } else {
        rgb[c] = pixel[kFrom == PixelFormat::kGray ? 0 : c];
      }
    }
    T* result = to + x * samples_per_pixel(kTo);
    if constexpr (kTo == PixelFormat::kGray) {
      result[0] = static_cast<T>(luma(rgb[0], rgb[1], rgb[2]));
    } else {
      for (int c = 0; c < 3; ++c) result[c] = rgb[c];
      if constexpr (kTo == PixelFormat::kRgbx) result[3] = white;
    }
  }
}

template <PixelFormat kFrom, class T>
void convert_from(const T* from, T* to, PixelFormat to_format, std::int64_t count, T white) {
  if (to_format == PixelFormat::kGray)
    return convert<kFrom, PixelFormat::kGray>(from, to, count, white);
  if (to_format == PixelFormat::kRgbx)
    return convert<kFrom, PixelFormat::kRgbx>(from, to, count, white);
  convert<kFrom, PixelFormat::kRgb>(from, to, count, white);
}

template <class T>
void convert_samples(const T* HWY_RESTRICT from, PixelFormat from_format, T* HWY_RESTRICT to,
                     PixelFormat to_format, std::int64_t count, T white) {
  if (to_format == PixelFormat::kCmyk) {
    for (std::int64_t i = 0; i < 4 * count; ++i) to[i] = white - from[i];
    return;
  }
  switch (from_format) {
    case PixelFormat::kGray:
      return convert_from<PixelFormat::kGray>(from, to, to_format, count, white);
    case PixelFormat::kRgb:
      return convert_from<PixelFormat::kRgb>(from, to, to_format, count, white);
    case PixelFormat::kRgbx:
      return convert_from<PixelFormat::kRgbx>(from, to, to_format, count, white);
    case PixelFormat::kCmyk:
      return convert_from<PixelFormat::kCmyk>(from, to, to_format, count, white);
    case PixelFormat::kInvertedCmyk:
      return convert_from<PixelFormat::kInvertedCmyk>(from, to, to_format, count, white);
  }
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

void convert_row(const void* from, PixelFormat from_format, void* to, PixelFormat to_format,
                 std::int64_t count, int precision) {
  const int white = (1 << precision) - 1;
  if (from_format == to_format) {
    std::memcpy(to, from, count * samples_per_pixel(to_format) * (precision > 8 ? 2 : 1));
  } else if (precision > 8) {
    const auto convert_words = HWY_STATIC_DISPATCH(convert_samples<std::uint16_t>);
    convert_words(static_cast<const std::uint16_t*>(from), from_format,
                  static_cast<std::uint16_t*>(to), to_format, count, white);
  } else {
    const auto convert_bytes = FOVEAL_DISPATCH(convert_samples<std::uint8_t>);
    convert_bytes(static_cast<const std::uint8_t*>(from), from_format,
                  static_cast<std::uint8_t*>(to), to_format, count, white);
  }
}

}  // namespace foveal::image
#endif

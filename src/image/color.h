#pragma once

#include <cstdint>

#include "core/host_device.h"
#include "foveal/image.h"

namespace foveal::image {

// The channels that `color` gives an image which is opened with so many.
constexpr int color_channels(Color color, int opened) {
  if (color == Color::kUnchanged) return opened;
  return color == Color::kGray ? 1 : color == Color::kRgb ? 3 : 4;
}

// Pillow's grey: ITU-R BT.601, with 16 fractional bits. The samples have at most 16 bits.
FOVEAL_HOST_DEVICE constexpr std::uint32_t luma(std::uint32_t red, std::uint32_t green,
                                                std::uint32_t blue) {
  return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16;
}

// How the samples of a row are laid out and what they mean.
enum class PixelFormat {
  kGray,
  kRgb,
  kRgbx,  // With a fourth sample of any value, which libjpeg writes fastest.
  kCmyk,
  kInvertedCmyk,  // As JPEG files hold it, after Adobe: 0 is full ink.
};

constexpr int samples_per_pixel(PixelFormat format) {
  return format == PixelFormat::kGray ? 1 : format == PixelFormat::kRgb ? 3 : 4;
}

// Pillow's convert() on a row of `count` pixels. The rows do not overlap, and nothing outside them
// is touched. Samples of more than 8 bits are uint16. No format but kInvertedCmyk converts to
// kCmyk, and none to kInvertedCmyk. A fourth sample that is added is white.
void convert_row(const void* from, PixelFormat from_format, void* to, PixelFormat to_format,
                 std::int64_t count, int precision);

}  // namespace foveal::image

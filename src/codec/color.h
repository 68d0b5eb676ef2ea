#pragma once

#include <cstdint>

#include "foveal/image.h"

namespace foveal {

// The channels that `color` gives an image which is opened with 1 (grey), 3 (RGB) or 4 (CMYK).
constexpr int color_channels(Color color, int opened) {
  return color == Color::kRgb ? 3 : color == Color::kGray ? 1 : opened;
}

// Pillow's convert() on a row of `count` pixels: from 1 (grey), 3 (RGB) or 4 (CMYK) channels to 1
// or 3, or to the same number. The rows do not overlap, and nothing outside them is touched.
void convert_pixels(const std::uint8_t* from, int from_channels, std::uint8_t* to, int to_channels,
                    std::int64_t count);

}  // namespace foveal

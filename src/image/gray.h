#pragma once

#include "image/pixels.h"

namespace foveal::image {

// Pillow's convert("L") of four-byte pixels. If the result's pixels have four bytes too, it is
// converted back to RGB.
void to_gray(const Pixels& from, const MutablePixels& to, const Context& context);

// Pillow's convert("RGB") of grey, into four-byte pixels.
void from_gray(const Pixels& from, const MutablePixels& to, const Context& context);

// The rounded mean of convert("L"), for pixels of one or four bytes.
std::uint8_t mean_gray(const Pixels& image, const Context& context);

}  // namespace foveal::image

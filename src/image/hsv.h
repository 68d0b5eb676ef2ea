#pragma once

#include "image/pixels.h"

// Pillow's conversions between RGB and HSV, on pixels of four bytes.
namespace foveal::image {

void rgb_to_hsv(const Pixels& from, const MutablePixels& to, const Context& context);
void hsv_to_rgb(const Pixels& from, const MutablePixels& to, const Context& context);

// To HSV and back in one pass, with `shift` added to the hue's byte, which wraps. The spare byte
// becomes 0, as it does when Pillow merges the bands.
void shift_hue(const Pixels& from, std::uint8_t shift, const MutablePixels& to,
               const Context& context);

}  // namespace foveal::image

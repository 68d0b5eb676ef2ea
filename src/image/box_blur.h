#pragma once

#include "image/pixels.h"

namespace foveal::image {

// Beyond it, float32 no longer holds a box's width.
inline constexpr float kMaxBlurRadius = 1e6F;

// Pillow's BoxBlur, `passes` times along the rows and then along the columns. A radius may have a
// fraction, which is the weight of the two outermost pixels. The edges are repeated.
void box_blur(const Pixels& from, float x_radius, float y_radius, int passes,
              const MutablePixels& to, const Context& context);

// Pillow's GaussianBlur, which is three boxes of the same variance in all.
void gaussian_box_blur(const Pixels& from, float x_sigma, float y_sigma, const MutablePixels& to,
                       const Context& context);

}  // namespace foveal::image

#pragma once

#include <array>

#include "foveal/sampling.h"
#include "image/pixels.h"

namespace foveal::image {

// Pillow's Image.transform. The result's point (x, y) shows the source's point
// (a x + b y + c, d x + e y + f) / (g x + h y + 1), where the first pixel's centre is (0.5, 0.5).
struct Transform {
  std::array<double, 8> coefficients;  // From a to h.
  bool is_perspective;                 // Otherwise g and h are 0.
  SampleMode mode;                     // Bicubic has a = -1.
  Pixel fill;                          // Where that point is outside the source, or not a number.
};

// Of the source, as in Pillow.
inline constexpr std::int64_t kMaxTransformWidth = kMaxSide / kMaxPixelBytes;

// The result may have another size.
void apply_transform(const Pixels& from, const Transform& transform, const MutablePixels& to,
                     const Context& context);

}  // namespace foveal::image

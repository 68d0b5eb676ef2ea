#pragma once

#include "foveal/ops/adjust.h"
#include "image/pixels.h"

namespace foveal::image {

// Whether it reads a pixel's channels together. Three of them then need a step of 4.
constexpr bool mixes_channels(Adjustment adjustment) {
  using enum Adjustment;
  return adjustment == kContrast || adjustment == kSaturation || adjustment == kHue ||
         adjustment == kGrayscale;
}

// foveal::adjust for one image and a valid parameter. kGrayscale writes either form of to_gray.
void adjust(const Pixels& from, Adjustment adjustment, double parameter, const MutablePixels& to,
            const Context& context);

}  // namespace foveal::image

#pragma once

#include <array>

#include "image/pixels.h"

namespace foveal::image {

using Histogram = std::array<std::int64_t, 256>;

// One for each channel.
std::array<Histogram, kMaxPixelBytes> histograms(const Pixels& image, const Context& context);

struct Extrema {
  Pixel least;
  Pixel most;
};

// Of each channel.
Extrema extrema(const Pixels& image, const Context& context);

}  // namespace foveal::image

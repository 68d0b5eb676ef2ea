#pragma once

#include <array>

#include "image/pixels.h"

namespace foveal::image {

// Pillow's ImageFilter.Kernel, with its scale divided out. No sum may overflow float32.
struct Filter {
  static constexpr int kMaxSize = 5;

  int size;                                        // 3 or 5.
  std::array<float, kMaxSize * kMaxSize> weights;  // `size` rows, the lowest first.
  float offset;
};

// The pixels that the filter would reach past the edge for are copied.
void apply_filter(const Pixels& from, const Filter& filter, const MutablePixels& to,
                  const Context& context);

}  // namespace foveal::image

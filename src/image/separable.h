#pragma once

#include <array>
#include <span>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::image {

// A symmetric kernel of odd length for each of depth, height and width. Beyond an edge the image is
// mirrored about the last pixel's centre.
struct SeparableFilter {
  std::array<std::span<const double>, 3> weights;
  // The filter's transpose, which is its gradient. The two differ only near the edges.
  bool is_transposed = false;
};

// Both views are [planes, D, H, W, interleaved channels], C-contiguous, aligned and not empty, with
// one dtype: uint8 or a float. Sums are in float32 or float64, and are rounded once.
void apply_separable(const TensorView& from, const SeparableFilter& filter,
                     const MutableTensorView& to, const Context& context);

}  // namespace foveal::image

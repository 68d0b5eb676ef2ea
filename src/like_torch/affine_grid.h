#pragma once

#include <array>
#include <cstdint>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::like_torch {

// torch's grid is a matrix product, so its BLAS decides how ax + by + cz + d is rounded.
enum class Summation {
  kInOrder,
  kFused,   // In order, by multiply-adds.
  kPaired,  // (ax + cz) + (by + d)
};

// aten::affine_grid_generator, in float32 or float64. Both views are C-contiguous and aligned, and
// the grid is not empty.
void affine_grid(const TensorView& theta, bool align_corners, Summation summation,
                 const MutableTensorView& grid, const Context& context);

// A map of torchvision's, from the result's pixels to the input's.
struct WarpMatrix {
  // Rows of x, y and 1, for the input's x and y and then, in a perspective, for their divisor.
  std::array<float, 9> entries;
  bool is_perspective;
  std::int64_t height, width;  // Of the input.
};

// The grid of torchvision's rotate, affine and perspective: float32 [1, H, W, 2], as above.
void warp_grid(const WarpMatrix& matrix, Summation summation, const MutableTensorView& grid,
               const Context& context);

}  // namespace foveal::like_torch

#pragma once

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

}  // namespace foveal::like_torch

#pragma once

#include <cstdint>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::ops {

// Serves both directions. Forward, `from` is theta and `to` the grid. Backward, `from` is the
// grid's gradient, which may be empty, and `to` theta's. Both are C-contiguous, aligned and of one
// floating dtype, and `to` is not empty.
struct AffineGridPlan {
  TensorView from;
  MutableTensorView to;
  int dims;
  std::int64_t batch, depth, height, width;  // The depth is 1 in 2-D.
  bool align_corners;
};

void affine_grid_cpu(const AffineGridPlan& plan, const Context& context);
void affine_grid_cuda(const AffineGridPlan& plan, const Context& context);

void affine_grid_backward_cpu(const AffineGridPlan& plan, const Context& context);
void affine_grid_backward_cuda(const AffineGridPlan& plan, const Context& context);

}  // namespace foveal::ops

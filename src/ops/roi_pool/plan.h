#pragma once

#include <cstdint>

#include "foveal/context.h"
#include "foveal/tensor.h"

// The views, the precision and the checks on boxes are as in roi_align's plans. H * W is below
// 2^31.
namespace foveal::ops {

struct RoiPoolPlan {
  TensorView input;          // [N, C, H, W]
  TensorView boxes;          // [K, 5]
  MutableTensorView output;  // [K, C, bins down, bins across]
  std::int32_t* argmax;      // Laid out like `output`. Null if it is not wanted.
  double spatial_scale;
};

struct RoiPoolBackwardPlan {
  TensorView grad;               // [K, C, bins down, bins across]. K may be 0.
  TensorView boxes;              // [K, 5]
  TensorView argmax;             // Shaped like `grad`. The kernel checks its values.
  MutableTensorView grad_input;  // [N, C, H, W]. The kernel writes all of it.
  double spatial_scale;
};

void roi_pool_cpu(const RoiPoolPlan& plan, const Context& context);
void roi_pool_backward_cpu(const RoiPoolBackwardPlan& plan, const Context& context);

}  // namespace foveal::ops

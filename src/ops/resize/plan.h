#pragma once

#include "foveal/context.h"
#include "foveal/ops/resize.h"
#include "foveal/tensor.h"

namespace foveal::ops {

struct ResizePlan {
  // Both are seen as [N, C, H, W] or [N, C, D, H, W], have any strides and are not empty.
  TensorView input;
  MutableTensorView output;
  const ResizeOptions& options;
  // The input is then the gradient of a resize of something of the output's size.
  bool is_backward;
};

void resize_cpu(const ResizePlan& plan, const Context& context);

}  // namespace foveal::ops

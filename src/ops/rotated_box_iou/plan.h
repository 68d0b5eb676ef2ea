#pragma once

#include <string_view>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::ops {

// The inputs have any strides and may be unaligned.
struct RotatedBoxIouPlan {
  std::string_view op;
  TensorView first;
  TensorView second;
  MutableTensorView output;  // C-contiguous, aligned and not empty.
};

void rotated_box_iou_cpu(const RotatedBoxIouPlan& plan, const Context& context);

}  // namespace foveal::ops

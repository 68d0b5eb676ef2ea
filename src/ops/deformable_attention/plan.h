#pragma once

#include <optional>
#include <string_view>

#include "foveal/ops/deformable_attention.h"

namespace foveal::ops {

// The views have any strides and may be unaligned. The kernel checks the values of level_shapes.
struct AttentionInputs {
  std::string_view op;
  TensorView value;
  TensorView level_shapes;
  TensorView locations;
  TensorView weights;
};

// Results are C-contiguous and aligned, and may be empty.
struct DeformableAttentionPlan {
  AttentionInputs inputs;
  MutableTensorView output;
};

struct DeformableAttentionBackwardPlan {
  AttentionInputs inputs;
  TensorView grad_output;
  DeformableAttentionGradients gradients;
};

void deformable_attention_cpu(const DeformableAttentionPlan& plan, const Context& context);
void deformable_attention_backward_cpu(const DeformableAttentionBackwardPlan& plan,
                                       const Context& context);

}  // namespace foveal::ops

#pragma once

#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// Deformable DETR's multi-scale attention: for each query and head, a weighted sum of bilinear
// samples from L feature maps, which are zero outside.
//
//   value         [B, S, heads, C]: the maps' pixels, one map after another
//   level_shapes  [L, 2], int32 or int64: each map's (height, width)
//   locations     [B, Q, heads, L, P, 2]: (x, y), with a map's outer edges at 0 and 1
//   weights       [B, Q, heads, L, P]
//
// The others have any float dtype. The result is [B, Q, heads * C], with the value's.
Tensor deformable_attention(const TensorView& value, const TensorView& level_shapes,
                            const TensorView& locations, const TensorView& weights,
                            const Context& context = {});

// Which gradients to compute.
struct DeformableAttentionBackwardOptions {
  bool value = true;
  bool locations = true;
  bool weights = true;
};

// Each is C-contiguous, with its argument's shape and dtype, and present if it was asked for.
struct DeformableAttentionGradients {
  std::optional<Tensor> value;
  std::optional<Tensor> locations;
  std::optional<Tensor> weights;
};

DeformableAttentionGradients deformable_attention_backward(
    const TensorView& grad_output, const TensorView& value, const TensorView& level_shapes,
    const TensorView& locations, const TensorView& weights,
    const DeformableAttentionBackwardOptions& backward = {}, const Context& context = {});

Spec infer_deformable_attention(const Spec& value, const Spec& level_shapes, const Spec& locations,
                                const Spec& weights);

}  // namespace foveal

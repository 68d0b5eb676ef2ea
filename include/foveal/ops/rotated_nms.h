#pragma once

#include <optional>

#include "foveal/ops/nms.h"

namespace foveal {

// nms, or with `classes` batched_nms, of boxes [N, 5] by their rotated_box_iou.
Tensor rotated_nms(const TensorView& boxes, const TensorView& scores,
                   const std::optional<TensorView>& classes = {}, const NmsOptions& options = {},
                   const Context& context = {});

Spec infer_rotated_nms(const Spec& boxes, const Spec& scores,
                       const std::optional<Spec>& classes = {}, const NmsOptions& options = {});

}  // namespace foveal

#pragma once

#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct NmsOptions {
  // A box is suppressed if its IoU with a better, kept box is above this.
  double iou_threshold = 0.5;
  // Gives only the start of the full answer, and does only the work that this needs.
  std::optional<std::int64_t> max_output;
  // Only scores above it take part, so NaN does not. It is first rounded to the scores' dtype.
  std::optional<double> score_threshold;
};

// Greedy non-maximum suppression of boxes [N, 4] (x1, y1, x2, y2) with scores [N]. The result holds
// the int64 indices of the kept boxes, by descending score and then by index, NaN scores
// first. They are the very indices that torchvision gives on a CPU.
Tensor nms(const TensorView& boxes, const TensorView& scores, const NmsOptions& options = {},
           const Context& context = {});

// nms in which only boxes of one class suppress each other. `classes` is int32 or int64 [N].
Tensor batched_nms(const TensorView& boxes, const TensorView& scores, const TensorView& classes,
                   const NmsOptions& options = {}, const Context& context = {});

Spec infer_nms(const Spec& boxes, const Spec& scores, const NmsOptions& options = {});
Spec infer_batched_nms(const Spec& boxes, const Spec& scores, const Spec& classes,
                       const NmsOptions& options = {});

}  // namespace foveal

#pragma once

#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct OnnxNmsOptions {
  // For each image and class. Unlike ONNX, the default is no limit.
  std::int64_t max_output_per_class = Dim::kUnbounded;
  // From 0 to 1. It is rounded to float32.
  double iou_threshold = 0.5;
  // Only scores above it take part. It is first rounded to the scores' dtype.
  std::optional<double> score_threshold;
  // Boxes are (centre x, centre y, width, height) instead of two opposite corners.
  bool center_point_box = false;
};

// ONNX's NonMaxSuppression of boxes [B, N, 4] with scores [B, C, N]. The result is int64 [K, 3]:
// rows of (batch, class, box), ordered by batch, class, descending score and index. NaN scores are
// dropped.
Tensor onnx_nms(const TensorView& boxes, const TensorView& scores,
                const OnnxNmsOptions& options = {}, const Context& context = {});

Spec infer_onnx_nms(const Spec& boxes, const Spec& scores, const OnnxNmsOptions& options = {});

}  // namespace foveal

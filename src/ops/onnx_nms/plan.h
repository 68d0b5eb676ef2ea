#pragma once

#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::ops {

// The views have any strides and may be unaligned.
struct OnnxNmsPlan {
  TensorView boxes;   // [B, N, 4], of a float dtype. N is below 2^31.
  TensorView scores;  // [B, C, N], of a float dtype of its own.
  bool center_point_box;
  float iou_threshold;
  std::optional<double> score_threshold;  // A value of the scores' dtype.
  std::int64_t max_output_per_class;      // At most N.
};

// It allocates the result itself, because the inferred bound can be six times the inputs' size.
Tensor onnx_nms_cpu(const OnnxNmsPlan& plan, const Context& context);

}  // namespace foveal::ops

#pragma once

#include <cstdint>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::ops {

struct DecodeDetectionsPlan {
  // [B, 4 + C, N], of a float dtype, with any strides. An image has fewer than 2^31 candidates.
  TensorView predictions;
  double score_threshold;  // A value of the predictions' dtype.
  double iou_threshold;
  std::int64_t max_output;
  bool multi_label;
  bool class_agnostic;
};

// Each image's result.
std::vector<Tensor> decode_detections_cpu(const DecodeDetectionsPlan& plan, const Context& context);

}  // namespace foveal::ops

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct DecodeDetectionsOptions {
  // Only scores above it take part. It is first rounded to the predictions' dtype.
  double score_threshold = 0.25;
  double iou_threshold = 0.5;
  // For each image.
  std::optional<std::int64_t> max_output = 300;
  // Every class of an anchor is a candidate, instead of only its best.
  bool multi_label = false;
  // Boxes of different classes suppress each other too.
  bool class_agnostic = false;
};

// Turns a YOLO-style head [B, 4 + C, N] (centre x, centre y, width, height, class probabilities)
// into one float32 [K, 6] tensor per image: x1, y1, x2, y2, score and class, by descending score.
std::vector<Tensor> decode_detections(const TensorView& predictions,
                                      const DecodeDetectionsOptions& options = {},
                                      const Context& context = {});

// Describes one image's result.
Spec infer_decode_detections(const Spec& predictions, const DecodeDetectionsOptions& options = {});

}  // namespace foveal

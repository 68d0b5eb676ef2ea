#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "foveal/ops/nms.h"

namespace foveal::boxes {

inline constexpr std::int64_t kCornerColumns = 4;
inline constexpr std::int64_t kRotatedColumns = 5;

// For the whole NMS family. The views have any strides and may be unaligned.
struct NmsPlan {
  std::string_view op;
  TensorView boxes;                       // [N, 4 or 5], of a float dtype. N is below 2^31.
  TensorView scores;                      // [N], of a float dtype of its own.
  std::optional<TensorView> classes;      // [N], int32 or int64.
  double iou_threshold;                   // As given; see iou_limit.
  std::optional<double> score_threshold;  // A value of the scores' dtype.
  std::int64_t max_output;                // At most N.
  std::int64_t* kept = nullptr;           // Room for max_output indices, on the inputs' device.
};

// Their shape function, for errors that name `op`.
Spec infer_suppression(std::string_view op, const Spec& boxes, const Spec& scores,
                       const std::optional<Spec>& classes, const NmsOptions& options,
                       std::int64_t columns = kCornerColumns);

// For arguments that the shape function has accepted. The caller sets `kept`.
NmsPlan plan_nms(std::string_view op, const TensorView& boxes, const TensorView& scores,
                 const std::optional<TensorView>& classes, const NmsOptions& options);

// They return the number of indices written. They need a max_output of at least 1. Only the CPU
// takes rotated boxes.
std::int64_t nms_cpu(const NmsPlan& plan, const Context& context);
std::int64_t nms_cuda(const NmsPlan& plan, const Context& context);

}  // namespace foveal::boxes

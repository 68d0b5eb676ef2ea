#include "boxes/limits.h"
#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/onnx_nms.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/onnx_nms/plan.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "onnx_nms";
constexpr std::string_view kInputs[] = {"boxes", "scores"};
constexpr std::string_view kAttributes[] = {"max_output_per_class", "iou_threshold",
                                            "score_threshold", "center_point_box"};

constexpr Descriptor<ops::OnnxNmsPlan, Tensor> kOnnxNms({.name = kName,
                                                         .inputs = kInputs,
                                                         .attributes = kAttributes,
                                                         .dtypes = kFloatDTypes,
                                                         .rule = type_erased<infer_onnx_nms>},
                                                        ops::onnx_nms_cpu);

// ONNX takes a negative limit as 0.
std::int64_t limit_per_class(const OnnxNmsOptions& options) {
  return std::max<std::int64_t>(options.max_output_per_class, 0);
}

}  // namespace

const Operator& onnx_nms_operator() { return kOnnxNms; }

Spec infer_onnx_nms(const Spec& boxes, const Spec& scores, const OnnxNmsOptions& options) {
  check_dtype(kName, "boxes", boxes.dtype, kFloatDTypes);
  check_dtype(kName, "scores", scores.dtype, kFloatDTypes);
  const DynamicShape rows = check_rank(kName, "boxes", boxes.shape, 3, "[B, N, 4]");
  const DynamicShape table = check_rank(kName, "scores", scores.shape, 3, "[B, C, N]");
  check_size(kName, "boxes' last dimension", rows[2], 4);
  const Dim images = check_same(kName, "the batch sizes of boxes and scores", rows[0], table[0]);
  const Dim count = check_same(kName, "the box counts of boxes and scores", rows[1], table[2]);
  boxes::check_detection_size(kName, "the number of boxes", count);
  const auto threshold = static_cast<float>(options.iou_threshold);
  if (!(threshold >= 0 && threshold <= 1)) {
    fail_argument(kName, "iou_threshold must be from 0 to 1, got ", options.iou_threshold);
  }
  const Dim most = images * table[1] * min(count, limit_per_class(options));
  return {{Dim(0, most.hi), 3}, DType::kInt64};
}

Tensor onnx_nms(const TensorView& boxes, const TensorView& scores, const OnnxNmsOptions& options,
                const Context& context) {
  infer_onnx_nms(boxes.spec(), scores.spec(), options);
  const ops::OnnxNmsPlan plan{
      .boxes = boxes,
      .scores = scores,
      .center_point_box = options.center_point_box,
      .iou_threshold = static_cast<float>(options.iou_threshold),
      .score_threshold = round_to_dtype(options.score_threshold, scores.dtype()),
      .max_output_per_class = std::min(boxes.size(1), limit_per_class(options))};
  return kOnnxNms.launch(common_device(kOnnxNms, {boxes, scores}), plan, context);
}

}  // namespace foveal

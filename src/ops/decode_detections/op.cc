#include "boxes/limits.h"
#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/decode_detections.h"
#include "ops/call.h"
#include "ops/decode_detections/plan.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "decode_detections";
constexpr std::string_view kInputs[] = {"predictions"};
constexpr std::string_view kAttributes[] = {"score_threshold", "iou_threshold", "max_output",
                                            "multi_label", "class_agnostic"};

constexpr Descriptor<ops::DecodeDetectionsPlan, std::vector<Tensor>> kDecodeDetections(
    {.name = kName,
     .inputs = kInputs,
     .attributes = kAttributes,
     .dtypes = kFloatDTypes,
     .rule = type_erased<infer_decode_detections>},
    ops::decode_detections_cpu);

}  // namespace

const Operator& decode_detections_operator() { return kDecodeDetections; }

Spec infer_decode_detections(const Spec& predictions, const DecodeDetectionsOptions& options) {
  check_dtype(kName, "predictions", predictions.dtype, kFloatDTypes);
  const DynamicShape head = check_rank(kName, "predictions", predictions.shape, 3, "[B, 4 + C, N]");
  const Dim rows = check_at_least(kName, "predictions' second dimension, 4 + C,", head[1], 5);
  const Dim classes(rows.lo - 4, rows.is_bounded() ? rows.hi - 4 : rows.hi);
  boxes::check_detection_size(kName, "the number of classes", classes);
  const Dim candidates = options.multi_label ? head[2] * classes : head[2];
  boxes::check_detection_size(kName, "the number of candidates in an image", candidates);
  const Dim most =
      min(candidates, boxes::check_max_output(kName, "max_output", options.max_output));
  return {{Dim(0, most.hi), 6}, DType::kFloat32};
}

std::vector<Tensor> decode_detections(const TensorView& predictions,
                                      const DecodeDetectionsOptions& options,
                                      const Context& context) {
  const Spec result = infer_decode_detections(predictions.spec(), options);
  const ops::DecodeDetectionsPlan plan{
      .predictions = predictions,
      .score_threshold = *round_to_dtype(options.score_threshold, predictions.dtype()),
      .iou_threshold = options.iou_threshold,
      .max_output = result.shape[0].hi,
      .multi_label = options.multi_label,
      .class_agnostic = options.class_agnostic};
  return kDecodeDetections.launch(common_device(kDecodeDetections, {predictions}), plan, context);
}

}  // namespace foveal

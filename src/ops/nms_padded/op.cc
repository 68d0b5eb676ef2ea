#include "core/real.h"
#include "foveal/ops/nms_padded.h"
#include "ops/arguments.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/nms_padded/plan.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"boxes", "scores"};
constexpr std::string_view kAttributes[] = {"iou_threshold", "classes", "max_output",
                                            "score_threshold"};

constexpr Descriptor<ops::NmsPaddedPlan> kNmsPadded({.name = "nms_padded",
                                                     .inputs = kInputs,
                                                     .attributes = kAttributes,
                                                     .dtypes = kFloatDTypes,
                                                     .rule = type_erased<infer_nms_padded>},
                                                    ops::nms_padded_cpu,
                                                    FOVEAL_IF_CUDA(ops::nms_padded_cuda));

Spec padded_indices(const Spec& boxes, const Spec& scores, const std::optional<Spec>& classes,
                    const NmsOptions& options) {
  const Spec kept = boxes::infer_suppression(kNmsPadded.name, boxes, scores, classes, options);
  if (options.max_output) return {{*options.max_output}, kept.dtype};
  const auto length = [](const Spec& spec) {
    return spec.shape.has_rank() ? spec.shape[0] : Dim();
  };
  const Dim count = intersect(length(boxes), length(scores)).value();
  return {{classes ? intersect(count, length(*classes)).value() : count}, kept.dtype};
}

}  // namespace

const Operator& nms_padded_operator() { return kNmsPadded; }

Spec infer_nms_padded(const Spec& boxes, const Spec& scores, const NmsOptions& options) {
  return padded_indices(boxes, scores, std::nullopt, options);
}

Spec infer_batched_nms_padded(const Spec& boxes, const Spec& scores, const Spec& classes,
                              const NmsOptions& options) {
  return padded_indices(boxes, scores, classes, options);
}

PaddedIndices nms_padded(const TensorView& boxes, const TensorView& scores,
                         const std::optional<TensorView>& classes, const NmsOptions& options,
                         const Context& context) {
  const Spec spec = padded_indices(boxes.spec(), scores.spec(), spec_of(classes), options);
  check_optional_device(kNmsPadded.name, "classes", classes, boxes.device());
  PaddedIndices result{prepare_output(kNmsPadded, spec, {boxes, scores}, {}, context),
                       prepare_output(kNmsPadded, {{}, DType::kInt64}, {boxes}, {}, context)};
  ops::NmsPaddedPlan plan{boxes::plan_nms(kNmsPadded.name, boxes, scores, classes, options),
                          result.indices.size(0), result.count.data<std::int64_t>()};
  plan.nms.kept = result.indices.data<std::int64_t>();
  kNmsPadded.launch(boxes.device(), plan, context);
  return result;
}

}  // namespace foveal

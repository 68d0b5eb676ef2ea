#include "boxes/nms.h"
#include "core/real.h"
#include "core/scratch.h"
#include "foveal/ops/rotated_nms.h"
#include "layout/copy.h"
#include "ops/arguments.h"
#include "ops/call.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

using NmsDescriptor = Descriptor<boxes::NmsPlan, std::int64_t>;

constexpr std::string_view kInputs[] = {"boxes", "scores"};
constexpr std::string_view kBatchedInputs[] = {"boxes", "scores", "classes"};
constexpr std::string_view kAttributes[] = {"iou_threshold", "max_output", "score_threshold"};

constexpr NmsDescriptor kNms({.name = "nms",
                              .inputs = kInputs,
                              .attributes = kAttributes,
                              .dtypes = kFloatDTypes,
                              .rule = type_erased<infer_nms>},
                             boxes::nms_cpu, FOVEAL_IF_CUDA(boxes::nms_cuda));

constexpr NmsDescriptor kBatchedNms({.name = "batched_nms",
                                     .inputs = kBatchedInputs,
                                     .attributes = kAttributes,
                                     .dtypes = kFloatDTypes,
                                     .rule = type_erased<infer_batched_nms>},
                                    boxes::nms_cpu, FOVEAL_IF_CUDA(boxes::nms_cuda));

Spec infer_rotated(const Spec& boxes, const Spec& scores, const NmsOptions& options) {
  return infer_rotated_nms(boxes, scores, std::nullopt, options);
}

constexpr std::string_view kRotatedAttributes[] = {"iou_threshold", "classes", "max_output",
                                                   "score_threshold"};

constexpr NmsDescriptor kRotatedNms({.name = "rotated_nms",
                                     .inputs = kInputs,
                                     .attributes = kRotatedAttributes,
                                     .dtypes = kFloatDTypes,
                                     .rule = type_erased<infer_rotated>},
                                    boxes::nms_cpu);

Tensor run(const NmsDescriptor& op, Device device, boxes::NmsPlan plan, const Context& context) {
  const Placement where{device, context.stream};
  if (plan.max_output == 0) return context.allocator->allocate_result({0}, DType::kInt64, where);
  const Scratch<std::int64_t> kept(context, plan.max_output, device);
  plan.kept = kept.data();
  const Shape shape{op.launch(device, plan, context)};
  Tensor result = context.allocator->allocate_result(shape, DType::kInt64, where);
  copy_view(result, TensorView(kept.data(), shape, device), context);
  return result;
}

}  // namespace

const Operator& nms_operator() { return kNms; }
const Operator& batched_nms_operator() { return kBatchedNms; }
const Operator& rotated_nms_operator() { return kRotatedNms; }

Spec infer_nms(const Spec& boxes, const Spec& scores, const NmsOptions& options) {
  return boxes::infer_suppression(kNms.name, boxes, scores, std::nullopt, options);
}

Spec infer_batched_nms(const Spec& boxes, const Spec& scores, const Spec& classes,
                       const NmsOptions& options) {
  return boxes::infer_suppression(kBatchedNms.name, boxes, scores, classes, options);
}

Spec infer_rotated_nms(const Spec& boxes, const Spec& scores, const std::optional<Spec>& classes,
                       const NmsOptions& options) {
  return boxes::infer_suppression(kRotatedNms.name, boxes, scores, classes, options,
                                  boxes::kRotatedColumns);
}

Tensor nms(const TensorView& boxes, const TensorView& scores, const NmsOptions& options,
           const Context& context) {
  infer_nms(boxes.spec(), scores.spec(), options);
  return run(kNms, common_device(kNms, {boxes, scores}),
             boxes::plan_nms(kNms.name, boxes, scores, std::nullopt, options), context);
}

Tensor batched_nms(const TensorView& boxes, const TensorView& scores, const TensorView& classes,
                   const NmsOptions& options, const Context& context) {
  infer_batched_nms(boxes.spec(), scores.spec(), classes.spec(), options);
  return run(kBatchedNms, common_device(kBatchedNms, {boxes, scores, classes}),
             boxes::plan_nms(kBatchedNms.name, boxes, scores, classes, options), context);
}

Tensor rotated_nms(const TensorView& boxes, const TensorView& scores,
                   const std::optional<TensorView>& classes, const NmsOptions& options,
                   const Context& context) {
  infer_rotated_nms(boxes.spec(), scores.spec(), spec_of(classes), options);
  check_optional_device(kRotatedNms.name, "classes", classes, boxes.device());
  return run(kRotatedNms, common_device(kRotatedNms, {boxes, scores}),
             boxes::plan_nms(kRotatedNms.name, boxes, scores, classes, options), context);
}

}  // namespace foveal

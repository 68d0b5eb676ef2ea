#include "core/checks.h"
#include "core/real.h"
#include "core/scratch.h"
#include "roi/shape.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "boxes/nms.h"

namespace foveal {
namespace {

using NmsDescriptor = Descriptor<NmsPlan, std::int64_t>;

constexpr std::string_view kInputs[] = {"boxes", "scores"};
constexpr std::string_view kBatchedInputs[] = {"boxes", "scores", "classes"};
constexpr std::string_view kAttributes[] = {"iou_threshold", "max_output", "score_threshold"};
constexpr DType kClassDTypes[] = {DType::kInt32, DType::kInt64};

constexpr NmsDescriptor kNms({.name = "nms",
                              .inputs = kInputs,
                              .attributes = kAttributes,
                              .dtypes = kFloatDTypes,
                              .rule = erased_rule<infer_nms>},
                             nms_cpu, FOVEAL_IF_CUDA(nms_cuda));

constexpr NmsDescriptor kBatchedNms({.name = "batched_nms",
                                     .inputs = kBatchedInputs,
                                     .attributes = kAttributes,
                                     .dtypes = kFloatDTypes,
                                     .rule = erased_rule<infer_batched_nms>},
                                    nms_cpu, FOVEAL_IF_CUDA(nms_cuda));

Tensor run(const NmsDescriptor& op, Device device, NmsPlan plan, const Context& context) {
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

Spec infer_suppression(std::string_view op, const Spec& boxes, const Spec& scores,
                       const std::optional<Spec>& classes, const NmsOptions& options) {
  check_dtype(op, "boxes", boxes.dtype, kFloatDTypes);
  check_dtype(op, "scores", scores.dtype, kFloatDTypes);
  const DynamicShape rows = check_rank(op, "boxes", boxes.shape, 2, "[N, 4]");
  check_size(op, "boxes' last dimension", rows[1], 4);
  Dim count = check_same(op, "the lengths of boxes and scores", rows[0],
                         check_rank(op, "scores", scores.shape, 1, "[N]")[0]);
  if (classes) {
    check_dtype(op, "classes", classes->dtype, kClassDTypes);
    count = check_same(op, "the lengths of boxes and classes", count,
                       check_rank(op, "classes", classes->shape, 1, "[N]")[0]);
  }
  check_detection_size(op, "the number of boxes", count);
  // The best box stays, unless its score is too low.
  const Dim kept(count.lo > 0 && !options.score_threshold ? 1 : 0, count.hi);
  return {{min(kept, check_max_output(op, "max_output", options.max_output))}, DType::kInt64};
}

Spec infer_nms(const Spec& boxes, const Spec& scores, const NmsOptions& options) {
  return infer_suppression(kNms.name, boxes, scores, std::nullopt, options);
}

Spec infer_batched_nms(const Spec& boxes, const Spec& scores, const Spec& classes,
                       const NmsOptions& options) {
  return infer_suppression(kBatchedNms.name, boxes, scores, classes, options);
}

NmsPlan plan_nms(std::string_view op, const TensorView& boxes, const TensorView& scores,
                 const std::optional<TensorView>& classes, const NmsOptions& options) {
  return {.op = op,
          .boxes = boxes,
          .scores = scores,
          .classes = classes,
          .iou_threshold = options.iou_threshold,
          .score_threshold = round_to_dtype(options.score_threshold, scores.dtype()),
          .max_output = std::min(boxes.size(0), options.max_output.value_or(Dim::kUnbounded))};
}

Tensor nms(const TensorView& boxes, const TensorView& scores, const NmsOptions& options,
           const Context& context) {
  infer_nms(boxes.spec(), scores.spec(), options);
  return run(kNms, common_device(kNms, {boxes, scores}),
             plan_nms(kNms.name, boxes, scores, std::nullopt, options), context);
}

Tensor batched_nms(const TensorView& boxes, const TensorView& scores, const TensorView& classes,
                   const NmsOptions& options, const Context& context) {
  infer_batched_nms(boxes.spec(), scores.spec(), classes.spec(), options);
  return run(kBatchedNms, common_device(kBatchedNms, {boxes, scores, classes}),
             plan_nms(kBatchedNms.name, boxes, scores, classes, options), context);
}

}  // namespace foveal

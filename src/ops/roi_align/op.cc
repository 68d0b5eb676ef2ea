#include "core/checks.h"
#include "core/real.h"
#include "core/views.h"
#include "foveal/ops/roi_align.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/roi_align/plan.h"
#include "roi/shape.h"

namespace foveal {
namespace {

// It bounds the time that a box of any size can take.
constexpr std::int64_t kMaxSamplingRatio = 1024;

constexpr std::string_view kInputs[] = {"input", "boxes"};
constexpr std::string_view kBackwardInputs[] = {"grad", "boxes"};
constexpr std::string_view kBackwardAttributes[] = {
    "input_shape", "output_size", "spatial_scale", "sampling_ratio",
    "aligned",     "layout",      "output_layout"};
constexpr auto kAttributes = std::span(kBackwardAttributes).subspan(1);

constexpr Descriptor<ops::RoiAlignPlan> kRoiAlign({.name = "roi_align",
                                                   .inputs = kInputs,
                                                   .attributes = kAttributes,
                                                   .dtypes = kFloatDTypes,
                                                   .rule = type_erased<infer_roi_align>},
                                                  ops::roi_align_cpu,
                                                  FOVEAL_IF_CUDA(ops::roi_align_cuda));

constexpr Descriptor<ops::RoiAlignBackwardPlan> kBackward(
    {.name = "roi_align_backward",
     .inputs = kBackwardInputs,
     .attributes = kBackwardAttributes,
     .dtypes = kFloatDTypes,
     .rule = type_erased<infer_roi_align_backward>},
    ops::roi_align_backward_cpu, FOVEAL_IF_CUDA(ops::roi_align_backward_cuda));

void check_sampling_ratio(std::string_view op, std::int64_t ratio) {
  if (ratio > kMaxSamplingRatio) {
    fail_argument(op, "sampling_ratio must be at most ", kMaxSamplingRatio, ", got ", ratio);
  }
}

ops::RoiAlignSampling sampling_of(const RoiAlignOptions& options) {
  const auto ratio = static_cast<std::int32_t>(std::max<std::int64_t>(options.sampling_ratio, 0));
  return {options.spatial_scale, ratio, options.aligned};
}

}  // namespace

const Operator& roi_align_operator() { return kRoiAlign; }
const Operator& roi_align_backward_operator() { return kBackward; }

Spec infer_roi_align(const Spec& input, const Spec& boxes, const RoiAlignOptions& options) {
  check_sampling_ratio(kRoiAlign.name, options.sampling_ratio);
  return roi::infer_roi_result(kRoiAlign.name, input, boxes, roi::RoiOptions(options));
}

Spec infer_roi_align_backward(const Spec& grad, const Spec& boxes,
                              const RoiAlignBackwardOptions& options) {
  check_sampling_ratio(kBackward.name, options.forward.sampling_ratio);
  return roi::infer_roi_gradient(kBackward.name, grad, boxes, options.input_shape,
                                 roi::RoiOptions(options.forward));
}

Tensor roi_align(const TensorView& input, const TensorView& boxes, const RoiAlignOptions& options,
                 const Output& out, const Context& context) {
  const Spec spec = infer_roi_align(input.spec(), boxes.spec(), options);
  Tensor result = prepare_output(kRoiAlign, spec, {input, boxes}, out, context);
  if (result.empty()) return result;
  const roi::RoiOptions common(options);
  write_dense(result, context, [&](const MutableTensorView& dense) {
    kRoiAlign.launch(input.device(),
                     {as_channels_first(input, common.layout), boxes,
                      as_channels_first(dense, common.output_layout), sampling_of(options)},
                     context);
  });
  return result;
}

Tensor roi_align_backward(const TensorView& grad, const TensorView& boxes,
                          const RoiAlignBackwardOptions& options, const Output& out,
                          const Context& context) {
  const Spec spec = infer_roi_align_backward(grad.spec(), boxes.spec(), options);
  Tensor result = prepare_output(kBackward, spec, {grad, boxes}, out, context);
  if (result.empty()) return result;
  const roi::RoiOptions common(options.forward);
  write_dense(result, context, [&](const MutableTensorView& dense) {
    kBackward.launch(grad.device(),
                     {as_channels_first(grad, common.output_layout), boxes,
                      as_channels_first(dense, common.layout), sampling_of(options.forward)},
                     context);
  });
  return result;
}

}  // namespace foveal

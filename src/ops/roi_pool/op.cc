#include "boxes/limits.h"
#include "core/checks.h"
#include "core/real.h"
#include "core/views.h"
#include "foveal/ops/roi_pool.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/roi_pool/plan.h"
#include "roi/shape.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"input", "boxes"};
constexpr std::string_view kBackwardInputs[] = {"grad", "boxes", "argmax"};
constexpr std::string_view kBackwardAttributes[] = {"input_shape", "output_size", "spatial_scale",
                                                    "layout", "output_layout"};
constexpr auto kAttributes = std::span(kBackwardAttributes).subspan(1);
constexpr DType kArgmaxDTypes[] = {DType::kInt32};

constexpr Descriptor<ops::RoiPoolPlan> kRoiPool({.name = "roi_pool",
                                                 .inputs = kInputs,
                                                 .attributes = kAttributes,
                                                 .dtypes = kFloatDTypes,
                                                 .rule = type_erased<infer_roi_pool>},
                                                ops::roi_pool_cpu);

constexpr Descriptor<ops::RoiPoolBackwardPlan> kBackward(
    {.name = "roi_pool_backward",
     .inputs = kBackwardInputs,
     .attributes = kBackwardAttributes,
     .dtypes = kFloatDTypes,
     .rule = type_erased<infer_roi_pool_backward>},
    ops::roi_pool_backward_cpu);

// An argmax numbers the pixels of a plane in 32 bits.
void check_plane_size(std::string_view op, const DynamicShape& input, Layout layout) {
  if (!input.has_rank()) return;
  const int height = layout == Layout::kChannelsFirst ? 2 : 1;
  boxes::check_detection_size(op, "input's height times width", input[height] * input[height + 1]);
}

Tensor pool(const TensorView& input, const TensorView& boxes, const roi::RoiOptions& options,
            Tensor result, std::int32_t* argmax, const Context& context) {
  if (result.empty()) return result;
  write_dense(result, context, [&](const MutableTensorView& dense) {
    kRoiPool.launch(
        input.device(),
        {as_channels_first(input, options.layout), boxes,
         as_channels_first(dense, options.output_layout), argmax, options.spatial_scale},
        context);
  });
  return result;
}

}  // namespace

const Operator& roi_pool_operator() { return kRoiPool; }
const Operator& roi_pool_backward_operator() { return kBackward; }

Spec infer_roi_pool(const Spec& input, const Spec& boxes, const RoiPoolOptions& options) {
  const Spec result = roi::infer_roi_result(kRoiPool.name, input, boxes, roi::RoiOptions(options));
  check_plane_size(kRoiPool.name, input.shape, options.layout);
  return result;
}

Spec infer_roi_pool_backward(const Spec& grad, const Spec& boxes, const Spec& argmax,
                             const RoiPoolBackwardOptions& options) {
  const std::string_view op = kBackward.name;
  const Spec result = roi::infer_roi_gradient(op, grad, boxes, options.input_shape,
                                              roi::RoiOptions(options.forward));
  check_plane_size(op, result.shape, options.forward.layout);
  check_dtype(op, "argmax", argmax.dtype, kArgmaxDTypes);
  const DynamicShape given = check_rank(op, "argmax", argmax.shape, 4, "like grad's");
  for (int axis = 0; axis < 4 && grad.shape.has_rank(); ++axis) {
    check_same(op, "the sizes of grad and argmax", grad.shape[axis], given[axis]);
  }
  return result;
}

Tensor roi_pool(const TensorView& input, const TensorView& boxes, const RoiPoolOptions& options,
                const Output& out, const Context& context) {
  const Spec spec = infer_roi_pool(input.spec(), boxes.spec(), options);
  return pool(input, boxes, roi::RoiOptions(options),
              prepare_output(kRoiPool, spec, {input, boxes}, out, context), nullptr, context);
}

RoiPoolResult roi_pool_with_argmax(const TensorView& input, const TensorView& boxes,
                                   const RoiPoolOptions& options, const Context& context) {
  const Spec spec = infer_roi_pool(input.spec(), boxes.spec(), options);
  const Tensor values = prepare_output(kRoiPool, spec, {input, boxes}, {}, context);
  const Tensor argmax =
      prepare_output(kRoiPool, {spec.shape, DType::kInt32}, {input, boxes}, {}, context);
  return {
      pool(input, boxes, roi::RoiOptions(options), values, argmax.data<std::int32_t>(), context),
      argmax};
}

Tensor roi_pool_backward(const TensorView& grad, const TensorView& boxes, const TensorView& argmax,
                         const RoiPoolBackwardOptions& options, const Output& out,
                         const Context& context) {
  const Spec spec = infer_roi_pool_backward(grad.spec(), boxes.spec(), argmax.spec(), options);
  Tensor result = prepare_output(kBackward, spec, {grad, boxes, argmax}, out, context);
  if (result.empty()) return result;
  const roi::RoiOptions common(options.forward);
  write_dense(result, context, [&](const MutableTensorView& dense) {
    kBackward.launch(grad.device(),
                     {as_channels_first(grad, common.output_layout), boxes,
                      as_channels_first(argmax, common.output_layout),
                      as_channels_first(dense, common.layout), common.spatial_scale},
                     context);
  });
  return result;
}

}  // namespace foveal

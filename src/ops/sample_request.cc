#include "ops/sample_request.h"

#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "core/element.h"
#include "core/views.h"
#include "ops/call.h"

namespace foveal {
namespace {

// As [N, C, D, H, W].
template <class View>
View planned_image(const View& image, Layout layout) {
  const bool flat = image.rank() == 4;
  if (layout == Layout::kChannelsFirst)
    return flat ? rearrange(image, {0, 1, kNewAxis, 2, 3}) : image;
  return flat ? rearrange(image, {0, 3, kNewAxis, 1, 2}) : rearrange(image, {0, 4, 1, 2, 3});
}

// As [N, D, H, W, dims] or [N, rows, columns].
template <class View>
View planned_coordinates(const View& view, std::int64_t batch) {
  if (view.rank() == 2) return rearrange(view, {kNewAxis, 0, 1}, batch);
  return view.rank() == 4 ? rearrange(view, {0, kNewAxis, 1, 2, 3}) : view;
}

sampling::Sampler planned_sampler(sampling::Sampler sampler, const TensorView& input) {
  sampler.dims = input.rank() - 2;
  const double fill = sampler.padding == Padding::kZeros ? sampler.fill : 0;
  sampler.fill = with_element_type(input.dtype(), [&](auto element) {
    return to_real<double>(to_element<decltype(element)>(fill));
  });
  return sampler;
}

}  // namespace

Tensor run_sample(const Descriptor<sampling::SamplePlan>& op, const TensorView& input,
                  const TensorView& coordinates, const SampleRequest& request, const Output& out,
                  const Context& context) {
  const Spec spec = infer_sample(op.name, input.spec(), coordinates.spec(), request);
  Tensor result = prepare_output(op, spec, {input, coordinates}, out, context);
  if (result.empty()) return result;
  const Layout output_layout = request.output_layout.value_or(request.layout);
  op.launch(input.device(),
            {op.name, planned_sampler(request.sampler, input), planned_image(input, request.layout),
             planned_coordinates(coordinates, input.size(0)),
             planned_image<MutableTensorView>(result, output_layout)},
            context);
  return result;
}

SampleGradients run_sample_backward(const Descriptor<sampling::SampleBackwardPlan>& op,
                                    const TensorView& grad_output, const TensorView& input,
                                    const TensorView& coordinates, const SampleRequest& request,
                                    const SampleBackwardOptions& backward, const Context& context) {
  const Spec spec =
      infer_sample_backward(op.name, grad_output.spec(), input.spec(), coordinates.spec(), request);
  const Inputs inputs = {grad_output, input, coordinates};
  const Device device = common_device(op, inputs);
  sampling::SampleBackwardPlan plan{
      .op = op.name,
      .sampler = planned_sampler(request.sampler, input),
      .input = planned_image(input, request.layout),
      .coordinates = planned_coordinates(coordinates, input.size(0)),
      .grad_output = planned_image(grad_output, request.output_layout.value_or(request.layout)),
      .deterministic = backward.deterministic};
  // Results that such a fill reaches have no gradient, and it must not spoil that of the others.
  if (!std::isfinite(plan.sampler.fill)) plan.sampler.fill = 0;

  SampleGradients gradients;
  if (backward.coordinates) {
    check_dtype(op.name, op.inputs[2], coordinates.dtype(), kSampleFloatDTypes);
    gradients.coordinates = prepare_output(op, coordinates.spec(), inputs, {}, context);
    plan.grad_coordinates = planned_coordinates<MutableTensorView>(*gradients.coordinates, 1);
  }
  if (backward.input) {
    gradients.input = prepare_output(op, spec, inputs, {}, context);
    plan.grad_input = planned_image<MutableTensorView>(*gradients.input, request.layout);
  }
  if (backward.input || backward.coordinates) op.launch(device, plan, context);
  return gradients;
}

}  // namespace foveal

#include "ops/sample_request.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/checks.h"
#include "core/element.h"
#include "core/scratch.h"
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

// Labels are picked bit for bit, so the kernels of one integer type serve any other of its size.
DType kernel_dtype(DType dtype) {
  if (dtype == DType::kBool || dtype == DType::kInt8) return DType::kUInt8;
  return dtype == DType::kUInt32 ? DType::kInt32 : dtype == DType::kUInt64 ? DType::kInt64 : dtype;
}

template <class View>
View for_kernel(const View& view) {
  return View(view.data(), kernel_dtype(view.dtype()), view.shape(), view.byte_strides(),
              view.device());
}

// Rounded and saturated to `dtype`, as a value of its kernel_dtype.
double kernel_fill(double fill, DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return fill != 0 ? 1 : 0;
    case DType::kInt8:
      return static_cast<std::uint8_t>(to_element<std::int8_t>(fill));
    case DType::kUInt32:
      return static_cast<std::int32_t>(to_element<std::uint32_t>(fill));
    case DType::kUInt64:
      return static_cast<double>(static_cast<std::int64_t>(to_element<std::uint64_t>(fill)));
    default:
      return with_element_type(dtype, [&](auto element) {
        return to_real<double>(to_element<decltype(element)>(fill));
      });
  }
}

// Neighbouring channels with one fill. The kernels know no other, so each group is a launch.
struct ChannelGroup {
  std::int64_t begin;
  std::int64_t end;
  sampling::Sampler sampler;
};

// From `begin` on. `input` is planned.
ChannelGroup channel_group(const SampleRequest& request, const TensorView& input, int dims,
                           std::int64_t begin) {
  ChannelGroup group{begin, input.size(1), request.sampler};
  const auto& fills = request.channel_fills;
  double fill = fills.empty() ? request.sampler.fill : fills[begin];
  if (request.sampler.padding != Padding::kZeros) {
    fill = 0;
  } else if (fills.size() > 1) {
    const auto differs = [&](double other) { return other != fill; };
    group.end = std::find_if(fills.begin() + begin + 1, fills.end(), differs) - fills.begin();
  }
  group.sampler.dims = dims;
  group.sampler.fill = kernel_fill(fill, input.dtype());
  return group;
}

// Results that an infinite or NaN fill reaches have no gradient, and it must not spoil the others'.
sampling::Sampler differentiable(sampling::Sampler sampler) {
  if (!std::isfinite(sampler.fill)) sampler.fill = 0;
  return sampler;
}

// The gradient of the coordinates, unlike the input's, depends on the fill.
void sum_over_groups(const Descriptor<sampling::SampleBackwardPlan>& op,
                     const sampling::SampleBackwardPlan& whole, const SampleRequest& request,
                     const MutableTensorView& gradient, const Context& context) {
  if (!gradient.device().is_cpu()) {
    fail(ErrorCode::kDevice, op.name, "on CUDA, the gradient of ", op.inputs[2],
         " needs the same fill for all channels");
  }
  const Tensor part = scratch_tensor(context, gradient.shape(), DType::kFloat64);
  const Scratch<double> total(context, gradient.element_count());
  std::fill(total.begin(), total.end(), 0);
  for (std::int64_t begin = 0; begin < whole.input.size(1);) {
    const ChannelGroup group = channel_group(request, whole.input, whole.sampler.dims, begin);
    op.launch(
        gradient.device(),
        {op.name, differentiable(group.sampler), narrow(whole.input, 1, begin, group.end),
         whole.coordinates, narrow(whole.grad_output, 1, begin, group.end), std::nullopt, part},
        context);
    std::transform(total.begin(), total.end(), part.data<double>(), total.begin(), std::plus());
    begin = group.end;
  }
  visit_float_dtype(gradient.dtype(), [&]<class T>() {
    std::transform(total.begin(), total.end(), gradient.data<T>(), to_element<T, double>);
  });
}

}  // namespace

Tensor run_sample(const Descriptor<sampling::SamplePlan>& op, const TensorView& input,
                  const TensorView& coordinates, const SampleRequest& request, const Output& out,
                  const Context& context) {
  const Spec spec = infer_sample(op.name, input.spec(), coordinates.spec(), request);
  Tensor result = prepare_output(op, spec, {input, coordinates}, out, context);
  if (result.empty()) return result;
  const Layout output_layout = request.output_layout.value_or(request.layout);
  const TensorView from = planned_image(input, request.layout);
  const auto to = planned_image(for_kernel<MutableTensorView>(result), output_layout);
  for (std::int64_t begin = 0; begin < from.size(1);) {
    const ChannelGroup group = channel_group(request, from, input.rank() - 2, begin);
    op.launch(input.device(),
              {op.name, group.sampler, for_kernel(narrow(from, 1, begin, group.end)),
               planned_coordinates(coordinates, input.size(0)), narrow(to, 1, begin, group.end)},
              context);
    begin = group.end;
  }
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
  const TensorView image = planned_image(input, request.layout);
  const ChannelGroup first = channel_group(request, image, input.rank() - 2, 0);
  sampling::SampleBackwardPlan plan{
      .op = op.name,
      .sampler = differentiable(first.sampler),
      .input = image,
      .coordinates = planned_coordinates(coordinates, input.size(0)),
      .grad_output = planned_image(grad_output, request.output_layout.value_or(request.layout)),
      .deterministic = backward.deterministic};

  SampleGradients gradients;
  if (backward.coordinates) {
    check_dtype(op.name, op.inputs[2], coordinates.dtype(), kSampleFloatDTypes);
    gradients.coordinates = prepare_output(op, coordinates.spec(), inputs, {}, context);
    const auto gradient = planned_coordinates<MutableTensorView>(*gradients.coordinates, 1);
    if (first.end == image.size(1)) {
      plan.grad_coordinates = gradient;
    } else {
      sum_over_groups(op, plan, request, gradient, context);
    }
  }
  if (backward.input) {
    gradients.input = prepare_output(op, spec, inputs, {}, context);
    plan.grad_input = planned_image<MutableTensorView>(*gradients.input, request.layout);
  }
  if (plan.grad_input || plan.grad_coordinates) op.launch(device, plan, context);
  return gradients;
}

}  // namespace foveal

#include <limits>

#include "core/checks.h"
#include "core/real.h"
#include "ops/arguments.h"
#include "ops/call.h"
#include "ops/deform_conv2d/plan.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

// Products of two such sizes, and sums of those, fit 64 bits.
constexpr std::int64_t kMaxSide = std::numeric_limits<std::int32_t>::max();

Dim check_side(std::string_view op, std::string_view what, Dim side, std::int64_t least) {
  if (side.lo > kMaxSide) fail_argument(op, what, " must be at most ", kMaxSide, ", got ", side);
  return min(check_at_least(op, what, side, least), kMaxSide);
}

// The output's size along axis 0 or 1.
Dim output_side(std::string_view op, Dim input, Dim kernel, const DeformConv2dOptions& options,
                int axis) {
  const std::int64_t stride = check_side(op, "stride", options.stride[axis], 1).lo;
  const std::int64_t padding = check_side(op, "padding", options.padding[axis], 0).lo;
  const std::int64_t dilation = check_side(op, "dilation", options.dilation[axis], 1).lo;
  const Dim pixels = check_side(op, "input's height and width", input, 1);
  kernel = check_side(op, "weight's height and width", kernel, 1);
  const auto places = [&](std::int64_t size, std::int64_t taps) {
    const std::int64_t room = size + 2 * padding - dilation * (taps - 1);
    return room < 1 ? 0 : (room - 1) / stride + 1;
  };
  const std::int64_t most = places(pixels.hi, kernel.lo);
  if (most == 0) {
    fail_argument(op, "a kernel of ", kernel, " with dilation ", dilation, " must fit an input of ",
                  input, " with padding ", padding);
  }
  return {std::max<std::int64_t>(1, places(pixels.lo, kernel.hi)),
          input.is_bounded() ? most : Dim::kUnbounded};
}

// `whole / part`, which must have no remainder if both are known. Both are at least 1 then.
Dim check_divides(std::string_view op, std::string_view whole_name, Dim whole,
                  std::string_view part_name, Dim part) {
  if (!whole.is_known() || !part.is_known()) return {1, Dim::kUnbounded};
  if (whole.lo % part.lo != 0) {
    fail_argument(op, whole_name, " must be a multiple of ", part_name, ", ", part, ", got ",
                  whole);
  }
  return whole.lo / part.lo;
}

Spec infer_result(std::string_view op, const Spec& input, const Spec& offset, const Spec& weight,
                  const std::optional<Spec>& bias, const std::optional<Spec>& mask,
                  const DeformConv2dOptions& options) {
  check_dtype(op, "input", input.dtype, kFloatDTypes);
  check_dtype(op, "offset", offset.dtype, kFloatDTypes);
  check_dtype(op, "weight", weight.dtype, kFloatDTypes);
  const DynamicShape image = check_rank(op, "input", input.shape, 4, "[N, C, H, W]");
  const DynamicShape shifts =
      check_rank(op, "offset", offset.shape, 4, "[N, 2 * offset groups * kh * kw, H', W']");
  const DynamicShape kernel = check_rank(op, "weight", weight.shape, 4, "[O, C / groups, kh, kw]");

  DynamicShape result{check_same(op, "the batch sizes of input and offset", image[0], shifts[0]),
                      kernel[0]};
  for (const int axis : {2, 3}) {
    result.push_back(check_same(op, "the height and width of the result and of offset",
                                output_side(op, image[axis], kernel[axis], options, axis - 2),
                                shifts[axis]));
  }
  const Dim channels = check_at_least(op, "input's channels", image[1], 1);
  const Dim groups = check_divides(op, "input's channels", channels, "weight's",
                                   check_at_least(op, "weight's input channels", kernel[1], 1));
  check_divides(op, "weight's output channels", kernel[0], "the groups", groups);
  const Dim shift_count = check_at_least(op, "offset's channels", shifts[1], 2);
  const Dim offset_groups =
      check_divides(op, "offset's channels", shift_count, "2 * kh * kw", 2 * kernel[2] * kernel[3]);
  check_divides(op, "input's channels", channels, "the offset groups", offset_groups);

  if (bias) {
    check_dtype(op, "bias", bias->dtype, kFloatDTypes);
    result[1] = check_same(op, "the lengths of weight and bias", result[1],
                           check_rank(op, "bias", bias->shape, 1, "[O]")[0]);
  }
  if (mask) {
    check_dtype(op, "mask", mask->dtype, kFloatDTypes);
    const DynamicShape factors =
        check_rank(op, "mask", mask->shape, 4, "[N, offset groups * kh * kw, H', W']");
    check_same(op, "offset's channels and twice mask's", shift_count, 2 * factors[1]);
    for (const int axis : {0, 2, 3}) {
      result[axis] = check_same(op, "the batch size, height and width of offset and mask",
                                result[axis], factors[axis]);
    }
  }
  return {result, input.dtype};
}

Spec infer_forward(const Spec& input, const Spec& offset, const Spec& weight,
                   const DeformConv2dOptions& options) {
  return infer_deform_conv2d(input, offset, weight, {}, {}, options);
}

// The input's gradient.
Spec infer_backward(const Spec& grad_output, const Spec& input, const Spec& offset,
                    const Spec& weight, const DeformConv2dOptions& options) {
  constexpr std::string_view kOp = "deform_conv2d_backward";
  check_gradient(kOp, grad_output, infer_result(kOp, input, offset, weight, {}, {}, options));
  return input;
}

constexpr std::string_view kInputs[] = {"grad_output", "input", "offset", "weight"};
constexpr std::string_view kAttributes[] = {"bias", "stride", "padding", "dilation", "mask"};

constexpr Descriptor<ops::DeformConv2dPlan> kForward({.name = "deform_conv2d",
                                                      .inputs = std::span(kInputs).subspan(1),
                                                      .attributes = kAttributes,
                                                      .dtypes = kFloatDTypes,
                                                      .rule = type_erased<infer_forward>},
                                                     ops::deform_conv2d_cpu);

constexpr Descriptor<ops::DeformConv2dBackwardPlan> kBackward({.name = "deform_conv2d_backward",
                                                               .inputs = kInputs,
                                                               .attributes = kAttributes,
                                                               .dtypes = kFloatDTypes,
                                                               .rule = type_erased<infer_backward>},
                                                              ops::deform_conv2d_backward_cpu);

Spec check_call(const ops::Convolution& c) {
  check_optional_device(c.op, "bias", c.bias, c.input.device());
  check_optional_device(c.op, "mask", c.mask, c.input.device());
  return infer_result(c.op, c.input.spec(), c.offset.spec(), c.weight.spec(), spec_of(c.bias),
                      spec_of(c.mask), c.options);
}

}  // namespace

const Operator& deform_conv2d_operator() { return kForward; }
const Operator& deform_conv2d_backward_operator() { return kBackward; }

Spec infer_deform_conv2d(const Spec& input, const Spec& offset, const Spec& weight,
                         const std::optional<Spec>& bias, const std::optional<Spec>& mask,
                         const DeformConv2dOptions& options) {
  return infer_result(kForward.name, input, offset, weight, bias, mask, options);
}

Tensor deform_conv2d(const TensorView& input, const TensorView& offset, const TensorView& weight,
                     const std::optional<TensorView>& bias, const std::optional<TensorView>& mask,
                     const DeformConv2dOptions& options, MatrixProduct product,
                     const Context& context) {
  const ops::Convolution convolution{kForward.name, input, offset,  weight,
                                     bias,          mask,  options, product};
  Tensor result =
      prepare_output(kForward, check_call(convolution), {input, offset, weight}, {}, context);
  if (!result.empty()) kForward.launch(input.device(), {convolution, result}, context);
  return result;
}

DeformConv2dGradients deform_conv2d_backward(
    const TensorView& grad_output, const TensorView& input, const TensorView& offset,
    const TensorView& weight, const std::optional<TensorView>& bias,
    const std::optional<TensorView>& mask, const DeformConv2dOptions& options,
    MatrixProduct product, const DeformConv2dBackwardOptions& backward, const Context& context) {
  const ops::Convolution convolution{kBackward.name, input, offset,  weight,
                                     bias,           mask,  options, product};
  check_gradient(kBackward.name, grad_output.spec(), check_call(convolution));
  const Inputs inputs = {grad_output, input, offset, weight};
  const auto gradient = [&](bool is_wanted,
                            const std::optional<TensorView>& argument) -> std::optional<Tensor> {
    if (!is_wanted || !argument) return std::nullopt;
    return prepare_output(kBackward, argument->spec(), inputs, {}, context);
  };
  const ops::DeformConv2dBackwardPlan plan{
      convolution,
      grad_output,
      {gradient(backward.input, input), gradient(backward.offset, offset),
       gradient(backward.weight, weight), gradient(backward.bias, bias),
       gradient(backward.mask, mask)}};
  kBackward.launch(common_device(kBackward, inputs), plan, context);
  return plan.gradients;
}

}  // namespace foveal

#include "core/checks.h"
#include "core/real.h"
#include "image/box_blur.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/gaussian_blur/plan.h"

namespace foveal {
namespace {

constexpr std::int64_t kMaxKernelSize = 65535;

constexpr DType kDTypes[] = {DType::kUInt8, DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                             DType::kFloat64};
constexpr std::string_view kInput[] = {"input"};
constexpr std::string_view kGrad[] = {"grad"};
constexpr std::string_view kAttributes[] = {"sigma", "kernel_size", "layout", "output_layout"};

using Blur = Descriptor<ops::GaussianBlurPlan>;

constexpr Blur kBlur({.name = "gaussian_blur",
                      .inputs = kInput,
                      .attributes = kAttributes,
                      .dtypes = kDTypes,
                      .rule = type_erased<infer_gaussian_blur>},
                     ops::gaussian_blur_cpu);

constexpr Blur kBlurBackward({.name = "gaussian_blur_backward",
                              .inputs = kGrad,
                              .attributes = kAttributes,
                              .dtypes = kFloatDTypes,
                              .rule = type_erased<infer_gaussian_blur_backward>},
                             ops::gaussian_blur_cpu);

ops::Layouts layouts_of(const Blur& op, const GaussianBlurOptions& options) {
  return ops::Layouts(options, &op == &kBlurBackward);
}

void check_axes(std::string_view op, std::string_view argument, std::int64_t values,
                const DynamicShape& shape) {
  const bool is_each = shape.has_rank() ? values == shape.rank() - 2 : values == 2 || values == 3;
  if (values != 1 && !is_each) {
    fail_argument(op, argument, " must have one value, or one for each axis of an image, got ",
                  values);
  }
}

Spec blurred(const Blur& op, const Spec& input, const GaussianBlurOptions& options) {
  const ops::Layouts layouts = layouts_of(op, options);
  const auto& kernel_size = options.kernel_size;
  check_dtype(op.name, op.inputs[0], input.dtype, op.dtypes);
  if (!kernel_size && &op == &kBlurBackward) {
    fail_argument(op.name, "kernel_size must be given, since Pillow's blur has no gradient");
  }
  if (!kernel_size && input.dtype != DType::kUInt8) {
    fail_type(op.name, op.inputs[0], " must be uint8 unless there is a kernel_size, got ",
              input.dtype);
  }
  DynamicShape shape =
      ops::check_batch(op.name, op.inputs[0], input.shape, layouts.from, kernel_size.has_value());
  ops::check_one_or_each(op.name, "sigma", options.sigma.size(), "image", shape, 0);
  for (const std::vector<double>& row : options.sigma) {
    check_axes(op.name, "a row of sigma", std::ssize(row), shape);
    for (const double sigma : row) {
      if (!(sigma >= 0 && sigma <= image::kMaxBlurRadius)) {
        fail_argument(op.name, "sigma must be from 0 to ", image::kMaxBlurRadius, ", got ", sigma);
      }
    }
  }
  if (kernel_size) {
    check_axes(op.name, "kernel_size", kernel_size->size(), shape);
    for (const std::int64_t size : *kernel_size) {
      if (size % 2 != 1 || size > kMaxKernelSize) {
        fail_argument(op.name, "kernel_size must be odd, from 1 to ", kMaxKernelSize, ", got ",
                      size);
      }
    }
  }
  return {ops::in_layout(shape, layouts.to), input.dtype};
}

Tensor run(const Blur& op, const TensorView& input, const GaussianBlurOptions& options,
           const Output& out, const Context& context) {
  Tensor result = prepare_output(op, blurred(op, input.spec(), options), {input}, out, context);
  if (result.empty()) return result;
  op.launch(input.device(),
            {{input, result, layouts_of(op, options)}, options, &op == &kBlurBackward}, context);
  return result;
}

}  // namespace

const Operator& gaussian_blur_operator() { return kBlur; }
const Operator& gaussian_blur_backward_operator() { return kBlurBackward; }

Spec infer_gaussian_blur(const Spec& input, const GaussianBlurOptions& options) {
  return blurred(kBlur, input, options);
}

Spec infer_gaussian_blur_backward(const Spec& grad, const GaussianBlurOptions& options) {
  return blurred(kBlurBackward, grad, options);
}

Tensor gaussian_blur(const TensorView& input, const GaussianBlurOptions& options, const Output& out,
                     const Context& context) {
  return run(kBlur, input, options, out, context);
}

Tensor gaussian_blur_backward(const TensorView& grad, const GaussianBlurOptions& options,
                              const Output& out, const Context& context) {
  return run(kBlurBackward, grad, options, out, context);
}

}  // namespace foveal

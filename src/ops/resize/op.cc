#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/resize.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/resize/plan.h"

namespace foveal {
namespace {

// Those that can be blended come first.
constexpr DType kDTypes[] = {DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                             DType::kBFloat16, DType::kUInt8,   DType::kInt16,
                             DType::kUInt16,   DType::kInt32,   DType::kInt64};
constexpr auto kBlendedDTypes = std::span(kDTypes).first(7);

constexpr std::string_view kInput[] = {"input"};
constexpr std::string_view kGrad[] = {"grad"};
constexpr std::string_view kAttributes[] = {"size",   "mode",          "antialias",
                                            "layout", "output_layout", "pass_order"};

constexpr Descriptor<ops::ResizePlan> kResize({.name = "resize",
                                               .inputs = kInput,
                                               .attributes = kAttributes,
                                               .dtypes = kDTypes,
                                               .rule = type_erased<infer_resize>},
                                              ops::resize_cpu);

constexpr Descriptor<ops::ResizePlan> kResizeBackward({.name = "resize_backward",
                                                       .inputs = kGrad,
                                                       .attributes = kAttributes,
                                                       .dtypes = kFloatDTypes,
                                                       .rule = type_erased<infer_resize_backward>},
                                                      ops::resize_cpu);

// How the operator's argument is read, and how its result is.
struct Layouts {
  Layout from;
  Layout to;

  Layouts(const ResizeOptions& options, bool is_backward)
      : from(options.layout), to(options.output_layout.value_or(options.layout)) {
    if (is_backward) std::swap(from, to);
  }
};

Spec resized(const Operator& op, const Spec& image, const ResizeOptions& options, Layouts layouts) {
  const bool is_first = layouts.from == Layout::kChannelsFirst;
  const DynamicShape shape =
      check_rank(op.name, op.inputs[0], image.shape, 4, is_first ? "[N, C, H, W]" : "[N, H, W, C]");
  if (shape[is_first ? 2 : 1].hi < 1 || shape[is_first ? 3 : 2].hi < 1) {
    fail_argument(op.name, op.inputs[0], "'s height and width must be at least 1, got shape ",
                  shape);
  }
  if (options.height < 1 || options.width < 1) {
    fail_argument(op.name, "size must be at least (1, 1), got ",
                  Shape{options.height, options.width});
  }
  if (options.mode == ResizeMode::kLanczos && !options.antialias) {
    fail_argument(op.name, "antialias must be true for mode 'lanczos', got false");
  }
  const Dim channels = shape[is_first ? 1 : 3];
  if (layouts.to == Layout::kChannelsFirst) {
    return {{shape[0], channels, options.height, options.width}, image.dtype};
  }
  return {{shape[0], options.height, options.width, channels}, image.dtype};
}

template <class View>
View channels_first(const View& view, Layout layout) {
  return layout == Layout::kChannelsFirst ? view : view.permute({0, 3, 1, 2});
}

Tensor run(const Descriptor<ops::ResizePlan>& op, const Spec& spec, const TensorView& image,
           const ResizeOptions& options, const Output& out, const Context& context) {
  Tensor result = prepare_output(op, spec, {image}, out, context);
  if (result.empty()) return result;
  const bool is_backward = &op == &kResizeBackward;
  const Layouts layouts(options, is_backward);
  op.launch(
      image.device(),
      {channels_first(image, layouts.from), channels_first<MutableTensorView>(result, layouts.to),
       options.mode, options.antialias, options.pass_order, is_backward},
      context);
  return result;
}

}  // namespace

const Operator& resize_operator() { return kResize; }
const Operator& resize_backward_operator() { return kResizeBackward; }

Spec infer_resize(const Spec& input, const ResizeOptions& options) {
  check_dtype(kResize.name, "input", input.dtype,
              options.mode == ResizeMode::kNearest ? kResize.dtypes : kBlendedDTypes);
  return resized(kResize, input, options, {options, false});
}

Spec infer_resize_backward(const Spec& grad, const ResizeOptions& options) {
  check_dtype(kResizeBackward.name, "grad", grad.dtype, kFloatDTypes);
  return resized(kResizeBackward, grad, options, {options, true});
}

Tensor resize(const TensorView& input, const ResizeOptions& options, const Output& out,
              const Context& context) {
  return run(kResize, infer_resize(input.spec(), options), input, options, out, context);
}

Tensor resize_backward(const TensorView& grad, const ResizeOptions& options, const Output& out,
                       const Context& context) {
  return run(kResizeBackward, infer_resize_backward(grad.spec(), options), grad, options, out,
             context);
}

}  // namespace foveal

#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/resize.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/image_batch.h"
#include "ops/resize/plan.h"

namespace foveal {
namespace {

// Those that can be blended come first.
constexpr DType kDTypes[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16,
                             DType::kUInt8,   DType::kInt16,   DType::kUInt16,  DType::kInt32,
                             DType::kInt64,   DType::kBool,    DType::kInt8,    DType::kUInt32,
                             DType::kUInt64};
constexpr auto kBlendedDTypes = std::span(kDTypes).first(7);

constexpr std::string_view kInput[] = {"input"};
constexpr std::string_view kGrad[] = {"grad"};
constexpr std::string_view kAttributes[] = {"size",          "mode",       "antialias",    "layout",
                                            "output_layout", "pass_order", "align_corners"};
constexpr std::string_view kModeNames[] = {"nearest", "bilinear", "bicubic",
                                           "lanczos", "box",      "hamming"};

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

void check_options(std::string_view op, const ResizeOptions& options, const Shape& size) {
  if (*std::min_element(size.begin(), size.end()) < 1) {
    fail_argument(op, "size must be at least ", options.depth ? "(1, 1, 1)" : "(1, 1)", ", got ",
                  size);
  }
  const std::string_view mode = kModeNames[static_cast<int>(options.mode)];
  if (options.mode >= ResizeMode::kLanczos && !options.antialias) {
    fail_argument(op, "antialias must be true for mode '", mode, "', got false");
  }
  const bool has_corners =
      options.mode == ResizeMode::kBilinear || options.mode == ResizeMode::kBicubic;
  if (options.align_corners && !has_corners) {
    fail_argument(op, "align_corners must be false for mode '", mode, "', got true");
  }
}

Spec resized(const Operator& op, const Spec& image, const ResizeOptions& options) {
  const ops::Layouts layouts(options, &op == &kResizeBackward);
  const Shape size = options.depth ? Shape{*options.depth, options.height, options.width}
                                   : Shape{options.height, options.width};
  const bool is_first = layouts.from == Layout::kChannelsFirst;
  const DynamicShape shape =
      options.depth ? check_rank(op.name, op.inputs[0], image.shape, 5,
                                 is_first ? "[N, C, D, H, W] for a size of (depth, height, width)"
                                          : "[N, D, H, W, C] for a size of (depth, height, width)")
                    : check_rank(op.name, op.inputs[0], image.shape, 4,
                                 is_first ? "[N, C, H, W]" : "[N, H, W, C]");
  for (int axis = 0; axis < size.size(); ++axis) {
    if (shape[axis + (is_first ? 2 : 1)].hi >= 1) continue;
    fail_argument(op.name, op.inputs[0], "'s ", options.depth ? "depth, " : "",
                  "height and width must be at least 1, got shape ", shape);
  }
  check_options(op.name, options, size);
  const Dim channels = shape[is_first ? 1 : size.size() + 1];
  Axes<Dim> result{shape[0]};
  if (layouts.to == Layout::kChannelsFirst) result.push_back(channels);
  for (const std::int64_t length : size) result.push_back(length);
  if (layouts.to == Layout::kChannelsLast) result.push_back(channels);
  return {result, image.dtype};
}

Tensor run(const Descriptor<ops::ResizePlan>& op, const Spec& spec, const TensorView& image,
           const ResizeOptions& options, const Output& out, const Context& context) {
  Tensor result = prepare_output(op, spec, {image}, out, context);
  if (result.empty()) return result;
  const bool is_backward = &op == &kResizeBackward;
  const ops::ImageBatch batch(image, result, ops::Layouts(options, is_backward));
  op.launch(image.device(), {batch.input, batch.output, options, is_backward}, context);
  return result;
}

}  // namespace

const Operator& resize_operator() { return kResize; }
const Operator& resize_backward_operator() { return kResizeBackward; }

Spec infer_resize(const Spec& input, const ResizeOptions& options) {
  check_dtype(kResize.name, "input", input.dtype,
              options.mode == ResizeMode::kNearest ? kResize.dtypes : kBlendedDTypes);
  return resized(kResize, input, options);
}

Spec infer_resize_backward(const Spec& grad, const ResizeOptions& options) {
  check_dtype(kResizeBackward.name, "grad", grad.dtype, kFloatDTypes);
  return resized(kResizeBackward, grad, options);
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

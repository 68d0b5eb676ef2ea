#include "adjustments.h"
#include "define.h"
#include "foveal/ops/gaussian_blur.h"
#include "foveal/ops/normalize.h"
#include "foveal/ops/pillow_transform.h"
#include "numbers.h"
#include "package.h"

namespace foveal::python {
namespace {

constexpr Choice<DType> kFloats[] = {{"float16", DType::kFloat16},
                                     {"bfloat16", DType::kBFloat16},
                                     {"float32", DType::kFloat32},
                                     {"float64", DType::kFloat64}};

template <class Options>
Options with_layouts(const Call& call, Options options) {
  options.layout = call.choice("layout", kLayouts);
  options.output_layout = call.optional_choice("output_layout", kLayouts);
  return options;
}

std::vector<double> numbers(const Call& call, std::string_view name) {
  return read_numbers(call.argument(name), call[name]);
}

std::optional<Shape> read_sizes(const Call& call, std::string_view name) {
  const nb::handle value = call[name];
  if (value.is_none()) return std::nullopt;
  return PySequence_Check(value.ptr()) != 0 ? call.shape(name) : Shape{call.integer(name)};
}

nb::object adjust_images(Call& call) {
  AdjustOptions options{.adjustment = call.choice("adjustment", kAdjustments)};
  if (options.adjustment < Adjustment::kGrayscale) {
    const Argument argument{kAdjustments[static_cast<int>(options.adjustment)].first,
                            options.adjustment == Adjustment::kPosterize  ? "bits"
                            : options.adjustment == Adjustment::kSolarize ? "threshold"
                                                                          : "factor"};
    options.parameter = read_numbers(argument, call["parameter"]);
  }
  return call.apply(adjust, with_layouts(call, std::move(options)));
}

nb::object normalize_images(Call& call) {
  const nb::handle dtype = call["dtype"];
  const nb::object name =
      PyUnicode_Check(dtype.ptr()) ? nb::borrow(dtype) : from_package("dtype_name")(dtype);
  return call.apply(normalize,
                    with_layouts(call, NormalizeOptions{numbers(call, "mean"), numbers(call, "std"),
                                                        call.choice("dtype", name, kFloats)}));
}

GaussianBlurOptions read_blur(const Call& call) {
  return with_layouts(
      call, GaussianBlurOptions{read_rows(call.argument("sigma"), call["sigma"], Flat::kColumn),
                                read_sizes(call, "kernel_size")});
}

nb::object transform_images(Call& call) {
  PillowTransformOptions options{
      read_rows(call.argument("coefficients"), call["coefficients"], Flat::kRow),
      read_sizes(call, "size"), call.choice("mode", kSampleModes)};
  if (!call["fill"].is_none()) options.fill = numbers(call, "fill");
  return call.apply(pillow_transform, with_layouts(call, std::move(options)));
}

}  // namespace

void bind_augmentation(nb::module_& module) {
  define_operator(module, "adjust", {"out"}, adjust_images);
  define_operator(module, "normalize", {"out"}, normalize_images);
  define_operator(module, "gaussian_blur", {"out"},
                  [](Call& call) { return call.apply(gaussian_blur, read_blur(call)); });
  define_operator(module, "gaussian_blur_backward", {"out"},
                  [](Call& call) { return call.apply(gaussian_blur_backward, read_blur(call)); });
  define_operator(module, "pillow_transform", {"out"}, transform_images);
}

}  // namespace foveal::python

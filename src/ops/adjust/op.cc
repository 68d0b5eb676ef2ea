#include <cmath>

#include "core/checks.h"
#include "foveal/ops/adjust.h"
#include "image/adjust.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/image_batch.h"

namespace foveal {
namespace {

// What each Adjustment and its parameter are called.
struct Names {
  std::string_view function;
  std::string_view parameter;
};
constexpr Names kNames[] = {{"adjust_brightness", "factor"},
                            {"adjust_contrast", "factor"},
                            {"adjust_saturation", "factor"},
                            {"adjust_sharpness", "factor"},
                            {"adjust_hue", "factor"},
                            {"posterize", "bits"},
                            {"solarize", "threshold"},
                            {"to_grayscale"},
                            {"autocontrast"},
                            {"equalize"},
                            {"invert"}};

const Names& names_of(Adjustment adjustment) {
  const auto index = static_cast<std::size_t>(adjustment);
  if (index >= std::size(kNames)) fail_argument("adjust", "there is no adjustment ", index);
  return kNames[index];
}

void check_parameter(Adjustment adjustment, double value) {
  const auto require = [&](bool is_valid, std::string_view expected) {
    const auto& [function, parameter] = names_of(adjustment);
    if (!is_valid) fail_argument(function, parameter, " must be ", expected, ", got ", value);
  };
  if (adjustment == Adjustment::kHue) return require(std::abs(value) <= 0.5, "from -0.5 to 0.5");
  if (adjustment == Adjustment::kPosterize) {
    return require(value >= 0 && value <= 8 && value == std::floor(value),
                   "a whole number from 0 to 8");
  }
  require(std::isfinite(value), "finite");
}

struct AdjustPlan {
  ops::ImageBatch batch;
  const AdjustOptions& options;
};

void adjust_cpu(const AdjustPlan& plan, const Context& context) {
  const Adjustment adjustment = plan.options.adjustment;
  const std::vector<double>& values = plan.options.parameter;
  ops::for_each_part(names_of(adjustment).function, plan.batch, image::mixes_channels(adjustment),
                     0.2, context, [&](const ops::ImagePart& part, const Context& inner) {
                       const double value =
                           values.empty() ? 0 : ops::one_or_each(values, part.image);
                       image::adjust(part.from, adjustment, value, part.to, inner);
                     });
}

constexpr DType kDTypes[] = {DType::kUInt8};
constexpr std::string_view kInputs[] = {"input"};
constexpr std::string_view kAttributes[] = {"adjustment", "parameter", "layout", "output_layout"};

constexpr Descriptor<AdjustPlan> kAdjust({.name = "adjust",
                                          .inputs = kInputs,
                                          .attributes = kAttributes,
                                          .dtypes = kDTypes,
                                          .rule = type_erased<infer_adjust>},
                                         adjust_cpu);

}  // namespace

const Operator& adjust_operator() { return kAdjust; }

Spec infer_adjust(const Spec& input, const AdjustOptions& options) {
  const auto& [op, parameter] = names_of(options.adjustment);
  const ops::Layouts layouts(options);
  check_dtype(op, "input", input.dtype, kDTypes);
  DynamicShape shape = ops::check_batch(op, "input", input.shape, layouts.from, false);
  const Dim channels = shape[1];
  if (!channels.contains(1) && !channels.contains(3)) {
    fail_argument(op, "input must have 1 or 3 channels, got ", channels, " in shape ", input.shape);
  }
  shape[1] = {channels.contains(1) ? 1 : 3, channels.contains(3) ? 3 : 1};
  if (options.adjustment == Adjustment::kGrayscale) shape[1] = 1;
  if (!parameter.empty()) {
    ops::check_one_or_each(op, parameter, options.parameter.size(), "image", shape, 0);
    for (const double value : options.parameter) check_parameter(options.adjustment, value);
  } else if (!options.parameter.empty()) {
    fail_argument(op, "parameter must be empty, got ", options.parameter.size(), " values");
  }
  return {ops::in_layout(shape, layouts.to), input.dtype};
}

Tensor adjust(const TensorView& input, const AdjustOptions& options, const Output& out,
              const Context& context) {
  const Spec spec = infer_adjust(input.spec(), options);
  Operator named = kAdjust;  // For the errors.
  named.name = names_of(options.adjustment).function;
  Tensor result = prepare_output(named, spec, {input}, out, context);
  if (result.empty()) return result;
  kAdjust.launch(input.device(), {{input, result, ops::Layouts(options)}, options}, context);
  return result;
}

}  // namespace foveal

#include <cmath>

#include "core/checks.h"
#include "core/real.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/normalize/plan.h"

namespace foveal {
namespace {

constexpr std::string_view kOp = "normalize";
constexpr DType kDTypes[] = {DType::kUInt8, DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                             DType::kFloat64};
constexpr std::string_view kInputs[] = {"input"};
constexpr std::string_view kAttributes[] = {"mean", "std", "dtype", "layout", "output_layout"};

constexpr Descriptor<ops::NormalizePlan> kNormalize({.name = kOp,
                                                     .inputs = kInputs,
                                                     .attributes = kAttributes,
                                                     .dtypes = kDTypes,
                                                     .rule = type_erased<infer_normalize>},
                                                    ops::normalize_cpu);

}  // namespace

const Operator& normalize_operator() { return kNormalize; }

Spec infer_normalize(const Spec& input, const NormalizeOptions& options) {
  const ops::Layouts layouts(options);
  check_dtype(kOp, "input", input.dtype, kDTypes);
  check_dtype(kOp, "dtype", options.dtype, kFloatDTypes);
  DynamicShape shape = ops::check_batch(kOp, "input", input.shape, layouts.from, true);
  ops::check_one_or_each(kOp, "mean", options.mean.size(), "channel", shape, 1);
  ops::check_one_or_each(kOp, "std", options.std.size(), "channel", shape, 1);
  const DType real = input.dtype == DType::kFloat64 ? input.dtype : real_dtype(options.dtype);
  for (const double mean : options.mean) {
    if (!std::isfinite(mean)) fail_argument(kOp, "mean must be finite, got ", mean);
  }
  for (const double deviation : options.std) {
    if (!std::isfinite(deviation) || round_to_dtype(deviation, real) == 0) {
      fail_argument(kOp, "std must be finite and not 0 in ", real, ", got ", deviation);
    }
  }
  return {ops::in_layout(shape, layouts.to), options.dtype};
}

Tensor normalize(const TensorView& input, const NormalizeOptions& options, const Output& out,
                 const Context& context) {
  const Spec spec = infer_normalize(input.spec(), options);
  Tensor result = prepare_output(kNormalize, spec, {input}, out, context);
  if (result.empty()) return result;
  kNormalize.launch(input.device(), {{input, result, ops::Layouts(options)}, options}, context);
  return result;
}

}  // namespace foveal

#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "foveal/ops/pillow_transform.h"
#include "image/transform.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/image_batch.h"

namespace foveal {
namespace {

constexpr std::string_view kOp = "pillow_transform";

struct TransformPlan {
  ops::ImageBatch batch;
  const PillowTransformOptions& options;
};

void transform_cpu(const TransformPlan& plan, const Context& context) {
  const auto& [batch, options] = plan;
  if (batch.input.size(3) > image::kMaxTransformWidth) {
    fail_argument(kOp, "input's width must be at most ", image::kMaxTransformWidth);
  }
  const auto run = [&options = options](const ops::ImagePart& part, const Context& inner) {
    const std::vector<double>& row = ops::one_or_each(options.coefficients, part.image);
    image::Transform transform{.is_perspective = row.size() == 8, .mode = options.mode};
    std::copy(row.begin(), row.end(), transform.coefficients.begin());
    for (int c = 0; c < part.to.channels; ++c) {
      transform.fill[c] =
          static_cast<std::uint8_t>(ops::one_or_each(options.fill, part.channel + c));
    }
    image::apply_transform(part.from, transform, part.to, inner);
  };
  // Planes would each be located anew, which costs more than interleaving a source of this size.
  const bool interleaves = batch.output.byte_strides()[1] != 1 &&
                           batch.input.element_count() / 8 <= batch.output.element_count();
  ops::for_each_part(kOp, batch, interleaves, 1, context, run);
}

constexpr DType kDTypes[] = {DType::kUInt8};
constexpr std::string_view kInputs[] = {"input"};
constexpr std::string_view kAttributes[] = {"coefficients", "size",   "mode",
                                            "fill",         "layout", "output_layout"};

constexpr Descriptor<TransformPlan> kTransform({.name = kOp,
                                                .inputs = kInputs,
                                                .attributes = kAttributes,
                                                .dtypes = kDTypes,
                                                .rule = type_erased<infer_pillow_transform>},
                                               transform_cpu);

}  // namespace

const Operator& pillow_transform_operator() { return kTransform; }

Spec infer_pillow_transform(const Spec& input, const PillowTransformOptions& options) {
  const ops::Layouts layouts(options);
  check_dtype(kOp, "input", input.dtype, kDTypes);
  DynamicShape shape = ops::check_batch(kOp, "input", input.shape, layouts.from, false);
  shape[2] = check_at_least(kOp, "input's height", shape[2], 1);
  shape[3] = check_at_least(kOp, "input's width", shape[3], 1);

  ops::check_one_or_each(kOp, "coefficients", options.coefficients.size(), "image", shape, 0);
  for (const std::vector<double>& row : options.coefficients) {
    if (row.size() != 6 && row.size() != 8) {
      fail_argument(kOp, "coefficients must come in rows of 6 or 8, got ", row.size());
    }
    for (const double value : row) {
      if (!std::isfinite(value)) fail_argument(kOp, "coefficients must be finite, got ", value);
    }
  }
  ops::check_one_or_each(kOp, "fill", options.fill.size(), "channel", shape, 1);
  for (const double level : options.fill) {
    if (!(level >= 0 && level <= 255))
      fail_argument(kOp, "fill must be from 0 to 255, got ", level);
  }
  if (const auto& size = options.size) {
    if (size->size() != 2 || (*size)[0] < 0 || (*size)[1] < 0) {
      fail_argument(kOp, "size must be (height, width), got ", *size);
    }
    shape[2] = (*size)[0];
    shape[3] = (*size)[1];
  }
  return {ops::in_layout(shape, layouts.to), input.dtype};
}

Tensor pillow_transform(const TensorView& input, const PillowTransformOptions& options,
                        const Output& out, const Context& context) {
  const Spec spec = infer_pillow_transform(input.spec(), options);
  Tensor result = prepare_output(kTransform, spec, {input}, out, context);
  if (result.empty()) return result;
  kTransform.launch(input.device(), {{input, result, ops::Layouts(options)}, options}, context);
  return result;
}

}  // namespace foveal

#include "core/checks.h"
#include "core/real.h"
#include "ops/arguments.h"
#include "ops/call.h"
#include "ops/deformable_attention/plan.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr DType kShapeDTypes[] = {DType::kInt32, DType::kInt64};

Spec infer_result(std::string_view op, const Spec& value, const Spec& level_shapes,
                  const Spec& locations, const Spec& weights) {
  check_dtype(op, "value", value.dtype, kFloatDTypes);
  check_dtype(op, "level_shapes", level_shapes.dtype, kShapeDTypes);
  check_dtype(op, "locations", locations.dtype, kFloatDTypes);
  check_dtype(op, "weights", weights.dtype, kFloatDTypes);
  const DynamicShape maps = check_rank(op, "value", value.shape, 4, "[B, S, heads, C]");
  const DynamicShape levels = check_rank(op, "level_shapes", level_shapes.shape, 2, "[L, 2]");
  DynamicShape points = check_rank(op, "locations", locations.shape, 6, "[B, Q, heads, L, P, 2]");
  const DynamicShape factors = check_rank(op, "weights", weights.shape, 5, "[B, Q, heads, L, P]");
  check_size(op, "level_shapes' last dimension", levels[1], 2);
  check_size(op, "locations' last dimension", points[5], 2);
  for (int axis = 0; axis < 5; ++axis) {
    points[axis] = check_same(op, "the first five sizes of locations and weights", points[axis],
                              factors[axis]);
  }
  const Dim batch = check_same(op, "the batch sizes of value and locations", maps[0], points[0]);
  const Dim heads = check_same(op, "the heads of value and locations", maps[2], points[2]);
  check_same(op, "the levels of level_shapes and locations", levels[0], points[3]);
  return {{batch, points[1], heads * maps[3]}, value.dtype};
}

// The value's gradient.
Spec infer_backward(const Spec& grad_output, const Spec& value, const Spec& level_shapes,
                    const Spec& locations, const Spec& weights) {
  constexpr std::string_view kOp = "deformable_attention_backward";
  check_gradient(kOp, grad_output, infer_result(kOp, value, level_shapes, locations, weights));
  return value;
}

constexpr std::string_view kInputs[] = {"grad_output", "value", "level_shapes", "locations",
                                        "weights"};

constexpr Descriptor<ops::DeformableAttentionPlan> kForward(
    {.name = "deformable_attention",
     .inputs = std::span(kInputs).subspan(1),
     .dtypes = kFloatDTypes,
     .rule = type_erased<infer_deformable_attention>},
    ops::deformable_attention_cpu);

constexpr Descriptor<ops::DeformableAttentionBackwardPlan> kBackward(
    {.name = "deformable_attention_backward",
     .inputs = kInputs,
     .dtypes = kFloatDTypes,
     .rule = type_erased<infer_backward>},
    ops::deformable_attention_backward_cpu);

}  // namespace

const Operator& deformable_attention_operator() { return kForward; }
const Operator& deformable_attention_backward_operator() { return kBackward; }

Spec infer_deformable_attention(const Spec& value, const Spec& level_shapes, const Spec& locations,
                                const Spec& weights) {
  return infer_result(kForward.name, value, level_shapes, locations, weights);
}

Tensor deformable_attention(const TensorView& value, const TensorView& level_shapes,
                            const TensorView& locations, const TensorView& weights,
                            const Context& context) {
  const Spec spec = infer_deformable_attention(value.spec(), level_shapes.spec(), locations.spec(),
                                               weights.spec());
  Tensor result =
      prepare_output(kForward, spec, {value, level_shapes, locations, weights}, {}, context);
  kForward.launch(value.device(),
                  {{kForward.name, value, level_shapes, locations, weights}, result}, context);
  return result;
}

DeformableAttentionGradients deformable_attention_backward(
    const TensorView& grad_output, const TensorView& value, const TensorView& level_shapes,
    const TensorView& locations, const TensorView& weights,
    const DeformableAttentionBackwardOptions& backward, const Context& context) {
  infer_backward(grad_output.spec(), value.spec(), level_shapes.spec(), locations.spec(),
                 weights.spec());
  const Inputs inputs = {grad_output, value, level_shapes, locations, weights};
  const auto gradient = [&](bool is_wanted, const TensorView& argument) -> std::optional<Tensor> {
    if (!is_wanted) return std::nullopt;
    return prepare_output(kBackward, argument.spec(), inputs, {}, context);
  };
  const ops::DeformableAttentionBackwardPlan plan{
      {kBackward.name, value, level_shapes, locations, weights},
      grad_output,
      {gradient(backward.value, value), gradient(backward.locations, locations),
       gradient(backward.weights, weights)}};
  kBackward.launch(common_device(kBackward, inputs), plan, context);
  return plan.gradients;
}

}  // namespace foveal

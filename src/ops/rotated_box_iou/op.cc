#include "boxes/limits.h"
#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/rotated_box_iou.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/rotated_box_iou/plan.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"first", "second"};

constexpr Descriptor<ops::RotatedBoxIouPlan> kIou({.name = "rotated_box_iou",
                                                   .inputs = kInputs,
                                                   .dtypes = kFloatDTypes,
                                                   .rule = type_erased<infer_rotated_box_iou>},
                                                  ops::rotated_box_iou_cpu);

Dim count_boxes(std::string_view name, const Spec& spec) {
  check_dtype(kIou.name, name, spec.dtype, kFloatDTypes);
  const DynamicShape rows = check_rank(kIou.name, name, spec.shape, 2, "[N, 5]");
  if (!rows[1].contains(5)) fail_argument(kIou.name, name, " must have shape [N, 5], got ", rows);
  boxes::check_detection_size(kIou.name, "the number of boxes", rows[0]);
  return rows[0];
}

}  // namespace

const Operator& rotated_box_iou_operator() { return kIou; }

Spec infer_rotated_box_iou(const Spec& first, const Spec& second) {
  return {{count_boxes("first", first), count_boxes("second", second)},
          real_dtype(first.dtype == DType::kFloat64 ? first.dtype : second.dtype)};
}

Tensor rotated_box_iou(const TensorView& first, const TensorView& second, const Context& context) {
  Tensor result = prepare_output(kIou, infer_rotated_box_iou(first.spec(), second.spec()),
                                 {first, second}, {}, context);
  if (!result.empty()) kIou.launch(first.device(), {kIou.name, first, second, result}, context);
  return result;
}

}  // namespace foveal

#include "boxes/nms.h"

#include "boxes/limits.h"
#include "boxes/select.h"
#include "layout/dense_array.h"

namespace foveal::boxes {

Spec infer_suppression(std::string_view op, const Spec& boxes, const Spec& scores,
                       const std::optional<Spec>& classes, const NmsOptions& options,
                       std::int64_t columns) {
  check_dtype(op, "boxes", boxes.dtype, kFloatDTypes);
  check_dtype(op, "scores", scores.dtype, kFloatDTypes);
  const DynamicShape rows =
      check_rank(op, "boxes", boxes.shape, 2, columns == kCornerColumns ? "[N, 4]" : "[N, 5]");
  check_size(op, "boxes' last dimension", rows[1], columns);
  Dim count = check_same(op, "the lengths of boxes and scores", rows[0],
                         check_rank(op, "scores", scores.shape, 1, "[N]")[0]);
  if (classes) {
    constexpr DType kClassDTypes[] = {DType::kInt32, DType::kInt64};
    check_dtype(op, "classes", classes->dtype, kClassDTypes);
    count = check_same(op, "the lengths of boxes and classes", count,
                       check_rank(op, "classes", classes->shape, 1, "[N]")[0]);
  }
  check_detection_size(op, "the number of boxes", count);
  // The best box is kept, unless its score is too low.
  const Dim kept(count.lo > 0 && !options.score_threshold ? 1 : 0, count.hi);
  return {{min(kept, check_max_output(op, "max_output", options.max_output))}, DType::kInt64};
}

NmsPlan plan_nms(std::string_view op, const TensorView& boxes, const TensorView& scores,
                 const std::optional<TensorView>& classes, const NmsOptions& options) {
  return {.op = op,
          .boxes = boxes,
          .scores = scores,
          .classes = classes,
          .iou_threshold = options.iou_threshold,
          .score_threshold = round_to_dtype(options.score_threshold, scores.dtype()),
          .max_output = std::min(boxes.size(0), options.max_output.value_or(Dim::kUnbounded))};
}

std::int64_t nms_cpu(const NmsPlan& plan, const Context& context) {
  const Scratch<KeyedIndex> room(context, plan.scores.size(0));
  const std::span<KeyedIndex> candidates = visit_real(plan.scores.dtype(), [&]<class T>() {
    return rank_scores(layout::DenseArray<T>(plan.scores, context).span(), {plan.score_threshold},
                       room.data(), context);
  });
  std::optional<layout::DenseArray<std::int64_t>> classes;
  if (plan.classes) classes.emplace(*plan.classes, context);

  const std::span<KeyedIndex> kept = visit_real(plan.boxes.dtype(), [&]<class T>() {
    const layout::DenseArray<T> rows(plan.boxes, context);
    const auto select = [&]<class B>(const B* boxes) {
      const Selection<T, B> selection{plan.op, boxes, classes ? classes->data() : nullptr,
                                      plan.iou_threshold, plan.max_output};
      return select_boxes(selection, candidates, context);
    };
    if (plan.boxes.size(1) == kRotatedColumns)
      return select(reinterpret_cast<const RotatedBox<T>*>(rows.data()));
    return select(reinterpret_cast<const Box<T>*>(rows.data()));
  });
  std::transform(kept.begin(), kept.end(), plan.kept,
                 [](KeyedIndex rank) { return index_of(rank); });
  return std::ssize(kept);
}

}  // namespace foveal::boxes

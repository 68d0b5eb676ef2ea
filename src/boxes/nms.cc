#include "layout/dense_array.h"
#include "boxes/select.h"
#include "boxes/nms.h"

namespace foveal {

std::int64_t nms_cpu(const NmsPlan& plan, const Context& context) {
  const Scratch<Rank> room(context, plan.scores.size(0));
  const std::span<Rank> candidates = visit_real(plan.scores.dtype(), [&]<class T>() {
    return rank_scores(DenseArray<T>(plan.scores, context).span(), {plan.score_threshold},
                       room.data(), context);
  });
  std::optional<DenseArray<std::int64_t>> classes;
  if (plan.classes) classes.emplace(*plan.classes, context);

  const std::span<Rank> kept = visit_real(plan.boxes.dtype(), [&]<class T>() {
    const DenseArray<T> corners(plan.boxes, context);
    const Selection<T> selection{plan.op, reinterpret_cast<const Box<T>*>(corners.data()),
                                 classes ? classes->data() : nullptr, plan.iou_threshold,
                                 plan.max_output};
    return select_boxes(selection, candidates, context);
  });
  std::transform(kept.begin(), kept.end(), plan.kept, [](Rank rank) { return index_of(rank); });
  return std::ssize(kept);
}

}  // namespace foveal

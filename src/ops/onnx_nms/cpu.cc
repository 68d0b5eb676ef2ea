#include <vector>

#include "boxes/select.h"
#include "core/parallel.h"
#include "core/views.h"
#include "layout/dense_array.h"
#include "ops/onnx_nms/plan.h"

namespace foveal::ops {
namespace {

constexpr std::string_view kName = "onnx_nms";

// The kept indices for each pair of an image and a class.
using Kept = std::vector<std::vector<std::uint32_t>>;

// Whether x or y comes first makes no difference to an IoU.
template <class T>
boxes::Box<T> read_box(const T* row, bool center_point_box) {
  if (center_point_box) return boxes::Box<T>::from_center(row[0], row[1], row[2], row[3]);
  // A NaN in either place survives these.
  return {std::min(row[0], row[2]), std::min(row[1], row[3]), std::max(row[2], row[0]),
          std::max(row[3], row[1])};
}

template <class T>
void select_in_each_class(const OnnxNmsPlan& plan, Kept& kept, const Context& context) {
  const std::int64_t classes = plan.scores.size(1);
  const std::int64_t count = plan.scores.size(2);
  const layout::DenseArray<T> rows(plan.boxes, context);
  const Scratch<boxes::Box<T>> boxes(context, plan.boxes.size(0) * count);
  for (std::int64_t i = 0; i < boxes.size(); ++i) {
    boxes[i] = read_box(rows.data() + 4 * i, plan.center_point_box);
  }

  const boxes::ScoreFilter filter{.threshold = plan.score_threshold, .keeps_nan = false};
  const double nanoseconds_per_box = plan.score_threshold ? 1 : 10;
  const auto worker = [&](TaskQueue& queue) {
    const Scratch<KeyedIndex> room(context, count);
    while (const auto task = queue.next()) {
      check_interrupted(kName, context);
      const std::int64_t image = *task / classes;
      const TensorView scores = subview(subview(plan.scores, image), *task % classes);
      const std::span<KeyedIndex> candidates = visit_real(scores.dtype(), [&]<class Score>() {
        return boxes::rank_scores(layout::DenseArray<Score>(scores, context).span(), filter,
                                  room.data(), context);
      });
      const boxes::Selection<T> selection{kName, &boxes[image * count], nullptr, plan.iou_threshold,
                                          plan.max_output_per_class};
      const std::span<KeyedIndex> best = boxes::select_boxes(selection, candidates, context);
      kept[*task].resize(best.size());
      std::transform(best.begin(), best.end(), kept[*task].begin(), index_of);
    }
  };
  parallel_tasks(context, std::ssize(kept), nanoseconds_per_box * static_cast<double>(count),
                 worker);
}

}  // namespace

Tensor onnx_nms_cpu(const OnnxNmsPlan& plan, const Context& context) {
  const std::int64_t classes = plan.scores.size(1);
  Kept kept(plan.max_output_per_class > 0 ? plan.scores.size(0) * classes : 0);
  if (!kept.empty()) {
    visit_real(plan.boxes.dtype(),
               [&]<class T>() { select_in_each_class<T>(plan, kept, context); });
  }

  std::int64_t total = 0;
  for (const auto& indices : kept) total += std::ssize(indices);
  Tensor result = context.allocator->allocate_result({total, 3}, DType::kInt64, {});
  auto* next = result.data<std::int64_t>();
  for (std::int64_t task = 0; task < std::ssize(kept); ++task) {
    const std::int64_t image = task / classes;
    for (const std::uint32_t index : kept[task]) {
      *next++ = image;
      *next++ = task - image * classes;
      *next++ = index;
    }
  }
  return result;
}

}  // namespace foveal::ops

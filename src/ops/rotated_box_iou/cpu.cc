#include <algorithm>

#include "boxes/rectangle_list.h"
#include "core/parallel.h"
#include "layout/dense_array.h"
#include "ops/rotated_box_iou/plan.h"

namespace foveal::ops {
namespace {

// Between that of a pair that is screened out and that of one which overlaps.
constexpr double kNanosecondsPerPair = 2;
constexpr double kNanosecondsPerBox = 40;

template <class T>
void compare_boxes(const RotatedBoxIouPlan& plan, const Context& context) {
  const auto rectangle = [](const layout::DenseArray<T>& rows, std::int64_t index) {
    return boxes::Rectangle::of(reinterpret_cast<const boxes::RotatedBox<T>*>(rows.data())[index]);
  };
  const layout::DenseArray<T> first(plan.first, context);
  const layout::DenseArray<T> second(plan.second, context);
  const std::int64_t columns = plan.second.size(0);
  const boxes::RectangleList others(columns, context);
  parallel_for(context, columns, kNanosecondsPerBox, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t j = begin; j < end; ++j) others.set(j, rectangle(second, j));
  });

  const double nanoseconds =
      kNanosecondsPerBox + kNanosecondsPerPair * static_cast<double>(columns);
  parallel_for(context, plan.first.size(0), nanoseconds, [&](std::int64_t begin, std::int64_t end) {
    const Scratch<std::uint32_t> room(context, columns);
    Poller poller(plan.op, context);
    for (std::int64_t i = begin; i < end; ++i) {
      poller.before_work(nanoseconds);
      const boxes::Rectangle one = rectangle(first, i);
      T* const row = plan.output.data<T>() + i * columns;
      std::fill_n(row, columns, T{0});
      for (const std::uint32_t j : others.screen(one, 0, 0, columns, room.data())) {
        row[j] = static_cast<T>(boxes::rotated_iou(one, others[j]));
      }
    }
  });
}

}  // namespace

void rotated_box_iou_cpu(const RotatedBoxIouPlan& plan, const Context& context) {
  visit_real(plan.output.dtype(), [&]<class T>() { compare_boxes<T>(plan, context); });
}

}  // namespace foveal::ops

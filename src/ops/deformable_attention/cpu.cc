// One head of one image at a time, because its maps then fit the second-level cache.

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/host_memory.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "layout/convert.h"
#include "layout/dense_array.h"
#include "ops/deformable_attention/plan.h"
#include "sampling/cpu/points.h"
#include "simd/width.h"

namespace foveal::ops {
namespace {

using sampling::BorderedMaps;
using sampling::MapSize;

constexpr std::int64_t kRunPoints = 64;
constexpr double kNanosecondsPerChannel = 0.25;

std::vector<MapSize> read_levels(const AttentionInputs& inputs, const Context& context) {
  const layout::DenseArray<std::int64_t> sides(inputs.level_shapes, context);
  std::vector<MapSize> levels;
  std::int64_t pixels = 0;
  for (std::int64_t level = 0; level < inputs.level_shapes.size(0); ++level) {
    const MapSize size{sides.data()[2 * level], sides.data()[2 * level + 1]};
    if (size.height < 0 || size.width < 0) {
      fail_argument(inputs.op, "level_shapes[", level, "] must not be negative, got (", size.height,
                    ", ", size.width, ")");
    }
    pixels = saturating_add(pixels, saturating_multiply(size.height, size.width));
    levels.push_back(size);
  }
  if (pixels != inputs.value.size(1)) {
    fail_argument(inputs.op, "level_shapes must have value's ", inputs.value.size(1),
                  " pixels in all, got ", pixels);
  }
  return levels;
}

void clear(const std::optional<MutableTensorView>& result) {
  if (result && !result->empty()) std::memset(result->data(), 0, result->byte_count());
}

// What the workers share. Heads are numbered through the batch. There are points and channels.
template <class T>
struct Attention {
  Attention(const AttentionInputs& given, std::span<const MapSize> sizes, const Context& context)
      : op(given.op),
        value(given.value),
        levels(sizes),
        locations(given.locations, context),
        weights(given.weights, context),
        queries(given.weights.size(1)),
        heads(value.size(2)),
        channels(value.size(3)),
        points(given.weights.size(3) * given.weights.size(4)),
        run_queries(std::max<std::int64_t>(1, kRunPoints / points)) {}

  std::int64_t head_count() const { return value.size(0) * heads; }
  // The index of [image, query, head] in C order.
  std::int64_t row(std::int64_t head, std::int64_t query) const {
    return (head / heads * queries + query) * heads + head % heads;
  }
  double nanoseconds(std::int64_t query_count) const {
    return kNanosecondsPerChannel * static_cast<double>(query_count * points) *
           static_cast<double>(channels + 8);
  }

  // Calls visit(level, view) with a head's pixels in a tensor like `value`, as [H, W, C].
  template <class View, class Visit>
  void for_each_level(const View& tensor, std::int64_t head, const Visit& visit) const {
    const Strides& strides = tensor.byte_strides();
    auto* first =
        tensor.template data<std::byte>() + head / heads * strides[0] + head % heads * strides[2];
    for (std::int64_t level = 0; level < std::ssize(levels); ++level) {
      const auto [height, width] = levels[level];
      if (height == 0 || width == 0) continue;
      visit(level, View(first, tensor.dtype(), {height, width, channels},
                        {width * strides[1], strides[1], strides[3]}));
      first += height * width * strides[1];
    }
  }

  std::string_view op;
  TensorView value;
  std::span<const MapSize> levels;
  layout::DenseArray<T> locations;
  layout::DenseArray<T> weights;
  std::int64_t queries, heads, channels;
  std::int64_t points;  // Of one query and head, on all the levels.
  std::int64_t run_queries;
};

template <class T>
class Worker {
 public:
  Worker(const Attention<T>& attention, const Context& shared)
      : context(serial(shared)),
        maps(attention.op, attention.levels, attention.channels, context),
        run(
            maps, attention.run_queries * attention.points,
            [&](std::int64_t i) {
              return i % attention.points / (attention.points / std::ssize(attention.levels));
            },
            context),
        attention_(attention),
        pairs_(context, 2 * (attention.run_queries * attention.points + simd::kMaxLanes<T>)),
        poller_(attention.op, context) {
    std::fill(pairs_.begin(), pairs_.end(), T{0});
  }

  void load_maps(std::int64_t head) {
    if (std::exchange(loaded_, head) == head) return;
    attention_.for_each_level(attention_.value, head,
                              [&](std::int64_t level, const TensorView& map) {
                                layout::copy_converted(maps.view(level), map, context);
                              });
  }

  // Locates the queries from `begin` up to `end` a run at a time, and calls visit(row, queries).
  template <class Visit>
  void for_each_run(std::int64_t head, std::int64_t begin, std::int64_t end, const Visit& visit) {
    const Attention<T>& a = attention_;
    std::int64_t row = a.row(head, begin);
    for (std::int64_t query = begin; query < end;
         query += a.run_queries, row += a.run_queries * a.heads) {
      const std::int64_t count = std::min(a.run_queries, end - query);
      poller_.before_work(a.nanoseconds(count));
      for (std::int64_t i = 0; i < count; ++i) read_points(row + i * a.heads, i * a.points);
      run.unnormalize(pairs_.data(), count * a.points);
      run.locate(count * a.points);
      visit(row, count);
    }
  }

  const Context context;
  const BorderedMaps<T> maps;
  sampling::PointRun<T> run;

 private:
  void read_points(std::int64_t row, std::int64_t place) const {
    const std::int64_t count = attention_.points;
    const T* locations = attention_.locations.data() + 2 * row * count;
    const T* weights = attention_.weights.data() + row * count;
    // A head's rows lie too far apart for the processor to fetch them ahead.
    const std::int64_t bytes = count * size_of(kDType<T>);
    const std::int64_t ahead = 2 * attention_.run_queries * attention_.heads * bytes;
    for (std::int64_t at = 0; at < bytes; at += kCacheLineBytes) {
      prefetch(weights, ahead + at);
      prefetch(locations, 2 * (ahead + at));
      prefetch(locations, 2 * (ahead + at) + kCacheLineBytes);
    }
    std::copy_n(locations, 2 * count, pairs_.data() + 2 * place);
    std::copy_n(weights, count, run.arrays().factor + place);
  }

  const Attention<T>& attention_;
  Scratch<T> pairs_;
  Poller poller_;
  std::int64_t loaded_ = -1;
};

template <class T>
void attend(const Attention<T>& a, const MutableTensorView& result, const Context& context) {
  const layout::DenseResult<T> output(result, context);
  // With fewer heads than threads, each head's queries are shared out too.
  const std::int64_t shares = divide_up(context.executor->concurrency(), a.head_count());
  const std::int64_t length = divide_up(a.queries, shares);
  parallel_tasks(context, a.head_count() * shares, a.nanoseconds(length), [&](TaskQueue& queue) {
    Worker<T> worker(a, context);
    while (const auto task = queue.next()) {
      const std::int64_t head = *task / shares;
      const std::int64_t begin = *task % shares * length;
      worker.load_maps(head);
      worker.for_each_run(head, begin, std::min(begin + length, a.queries),
                          [&](std::int64_t row, std::int64_t /*queries*/) {
                            worker.run.blend(worker.maps,
                                             {output.data() + row * a.channels,
                                              a.heads * a.channels, a.points, 0, a.channels});
                          });
    }
  });
  output.finish();
}

// A head's queries all add to the same pixels, so a head is never shared.
template <class T>
void differentiate(const Attention<T>& a, const DeformableAttentionBackwardPlan& plan,
                   const Context& context) {
  const layout::DenseArray<T> grad_output(plan.grad_output, context);
  const std::optional<Tensor>& grad_value = plan.gradients.value;
  const layout::DenseResult<T> grad_locations(plan.gradients.locations, context);
  const layout::DenseResult<T> grad_weights(plan.gradients.weights, context);
  const bool reads_value = plan.gradients.locations || plan.gradients.weights;

  const auto write_points = [&](const sampling::PointArrays<T>& points, std::int64_t place,
                                std::int64_t row) {
    if (T* to = grad_weights.data())
      std::copy_n(points.by_factor + place, a.points, to + row * a.points);
    if (T* to = grad_locations.data()) {
      for (std::int64_t i = 0; i < a.points; ++i) {
        to[2 * (row * a.points + i)] = points.by_x[place + i] * points.width[i];
        to[2 * (row * a.points + i) + 1] = points.by_y[place + i] * points.height[i];
      }
    }
  };
  parallel_tasks(context, a.head_count(), 3 * a.nanoseconds(a.queries), [&](TaskQueue& queue) {
    Worker<T> worker(a, context);
    std::optional<BorderedMaps<T>> sums;
    if (grad_value) sums.emplace(a.op, a.levels, a.channels, context);
    while (const auto head = queue.next()) {
      if (reads_value) worker.load_maps(*head);
      worker.for_each_run(*head, 0, a.queries, [&](std::int64_t row, std::int64_t queries) {
        const sampling::ResultRows<const T> rows{grad_output.data() + row * a.channels,
                                                 a.heads * a.channels, a.points, 0, a.channels};
        if (sums) worker.run.scatter(rows, *sums);
        if (!reads_value) return;
        worker.run.differentiate(worker.maps, rows);
        for (std::int64_t i = 0; i < queries; ++i)
          write_points(worker.run.arrays(), i * a.points, row + i * a.heads);
      });
      if (!sums) continue;
      a.template for_each_level<MutableTensorView>(
          *grad_value, *head, [&](std::int64_t level, const MutableTensorView& map) {
            layout::copy_converted(map, sums->view(level), worker.context);
          });
      sums->clear();
    }
  });
  grad_locations.finish();
  grad_weights.finish();
}

}  // namespace

void deformable_attention_cpu(const DeformableAttentionPlan& plan, const Context& context) {
  const std::vector<MapSize> levels = read_levels(plan.inputs, context);
  if (plan.output.empty() || plan.inputs.weights.empty()) return clear(plan.output);
  visit_real(plan.output.dtype(), [&]<class T>() {
    attend(Attention<T>(plan.inputs, levels, context), plan.output, context);
  });
}

void deformable_attention_backward_cpu(const DeformableAttentionBackwardPlan& plan,
                                       const Context& context) {
  const std::vector<MapSize> levels = read_levels(plan.inputs, context);
  if (plan.grad_output.empty() || plan.inputs.weights.empty()) {
    for (const auto& gradient :
         {plan.gradients.value, plan.gradients.locations, plan.gradients.weights})
      clear(gradient);
    return;
  }
  visit_real(plan.inputs.value.dtype(), [&]<class T>() {
    differentiate(Attention<T>(plan.inputs, levels, context), plan, context);
  });
}

}  // namespace foveal::ops

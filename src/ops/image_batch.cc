#include "ops/image_batch.h"

#include <algorithm>
#include <numeric>

#include "core/checks.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/views.h"
#include "layout/copy.h"

namespace foveal::ops {
namespace {

// The permutation that turns one layout into the other.
Axes<int> towards(Layout layout, int rank) {
  auto order = Axes<int>::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1,
              layout == Layout::kChannelsLast ? order.begin() + 2 : order.end() - 1, order.end());
  return order;
}

DynamicShape permuted(const DynamicShape& shape, Layout layout) {
  DynamicShape result;
  for (const int axis : towards(layout, shape.rank())) result.push_back(shape[axis]);
  return result;
}

template <class View>
View channels_first(const View& view, Layout layout) {
  return layout == Layout::kChannelsFirst
             ? view
             : view.permute(towards(Layout::kChannelsFirst, view.rank()));
}

// One image, [C, H, W], as pixels of `step` bytes, or as planes if that is 1. It is the view's own
// memory if that has the form, and otherwise scratch.
class Staged {
 public:
  Staged(const MutableTensorView& view, int step, const Context& context) : view_(view) {
    const auto& strides = view.byte_strides();
    const bool is_packed = step == 1 || (strides[0] == 1 && view.size(0) == step);
    if (is_packed && strides[2] == step && strides[1] >= 0) return;
    const std::int64_t planes = step == 1 ? view.size(0) : 1;
    const Tensor memory =
        scratch_tensor(context, {planes, view.size(1), view.size(2), step}, view.dtype());
    const auto& dense = memory.byte_strides();
    view_ = {memory.data(), view.dtype(), view.shape(), {step == 1 ? dense[0] : 1, dense[1], step}};
    copy_ = memory.owner();
  }

  bool is_copy() const { return copy_ != nullptr; }
  const MutableTensorView& view() const { return view_; }

  image::MutablePixels pixels(std::int64_t channel) const {
    const auto& strides = view_.byte_strides();
    const auto step = static_cast<int>(strides[2]);
    return {
        view_.data<std::uint8_t>() + channel * strides[0], view_.size(1), view_.size(2), strides[1],
        step == 1 ? 1 : static_cast<int>(view_.size(0)),   step};
  }

 private:
  MutableTensorView view_;
  std::shared_ptr<void> copy_;
};

// Writable in name only, for an input.
MutableTensorView image_of(const TensorView& batch, std::int64_t index) {
  const TensorView view = subview(batch, index);
  return {const_cast<void*>(view.data()), view.dtype(), view.shape(), view.byte_strides()};
}

}  // namespace

DynamicShape check_batch(std::string_view op, std::string_view argument, const DynamicShape& shape,
                         Layout layout, bool allows_volumes) {
  if (allows_volumes && !shape.has_rank()) return shape;
  const bool is_first = layout == Layout::kChannelsFirst;
  const std::string_view form = !allows_volumes ? (is_first ? "[N, C, H, W]" : "[N, H, W, C]")
                                : is_first      ? "[N, C, H, W] or [N, C, D, H, W]"
                                                : "[N, H, W, C] or [N, D, H, W, C]";
  const DynamicShape batch =
      check_rank(op, argument, shape, allows_volumes && shape.rank() == 5 ? 5 : 4, form);
  return is_first ? batch : permuted(batch, Layout::kChannelsFirst);
}

DynamicShape in_layout(const DynamicShape& shape, Layout layout) {
  return layout == Layout::kChannelsFirst || !shape.has_rank() ? shape : permuted(shape, layout);
}

void check_one_or_each(std::string_view op, std::string_view argument, std::size_t values,
                       std::string_view item, DynamicShape& shape, int axis) {
  if (values == 1 || !shape.has_rank()) return;
  const auto count = static_cast<std::int64_t>(values);
  if (!shape[axis].contains(count)) {
    fail_argument(op, argument, " must be given once, or once for each ", item, " (", shape[axis],
                  "), got ", count);
  }
  shape[axis] = count;
}

ImageBatch::ImageBatch(const TensorView& argument, const MutableTensorView& result, Layouts layouts)
    : input(channels_first(argument, layouts.from)), output(channels_first(result, layouts.to)) {}

void with_dense_views(const ImageBatch& batch, const Context& context,
                      FunctionRef<void(const TensorView&, const MutableTensorView&, bool)> body) {
  const Axes<int> last = towards(Layout::kChannelsLast, batch.output.rank());
  const bool is_interleaved =
      !batch.output.is_contiguous() && batch.output.permute(last).is_contiguous();
  const DenseView input(is_interleaved ? batch.input.permute(last) : batch.input, context);
  write_dense(is_interleaved ? batch.output.permute(last) : batch.output, context,
              [&](const MutableTensorView& dense) { body(input, dense, is_interleaved); });
}

void for_each_image(std::string_view op, std::int64_t images, double nanoseconds_each,
                    const Context& context, FunctionRef<void(std::int64_t, const Context&)> body) {
  const bool is_shared =
      images == 1 || (nanoseconds_each > 2e5 && images < 4 * context.executor->concurrency());
  const Context alone = serial(context);
  parallel_tasks(is_shared ? alone : context, images, nanoseconds_each, [&](TaskQueue& queue) {
    Poller poller(op, context);
    while (const auto index = queue.next()) {
      poller.before_work(nanoseconds_each);
      body(*index, is_shared ? context : alone);
    }
  });
}

void for_each_part(std::string_view op, const ImageBatch& batch, bool needs_rgb,
                   double nanoseconds_per_sample, const Context& context,
                   FunctionRef<void(const ImagePart&, const Context&)> body) {
  const auto& [input, output] = batch;
  if (std::max({input.size(2), input.size(3), output.size(2), output.size(3)}) > image::kMaxSide) {
    fail_argument(op, "a height or width must be at most ", image::kMaxSide);
  }
  const std::int64_t channels = input.size(1);
  const bool is_packed = (channels == 3 || channels == 4) && output.byte_strides()[1] == 1;
  const int step = needs_rgb && channels == 3 ? 4 : is_packed ? static_cast<int>(channels) : 1;

  const auto run = [&](std::int64_t index, const Context& inner) {
    const MutableTensorView source = image_of(input, index);
    const MutableTensorView result = image_of(output, index);
    const Staged from(source, step, inner);
    const Staged to(result, output.size(1) == 1 ? 1 : step, inner);
    if (from.is_copy()) copy_view(from.view(), source, inner);
    for (std::int64_t channel = 0; channel < (step == 1 ? channels : 1); ++channel) {
      body({index, channel, from.pixels(channel), to.pixels(channel)}, inner);
    }
    if (to.is_copy()) copy_view(result, to.view(), inner);
  };

  const std::int64_t images = input.size(0);
  const double samples = static_cast<double>(output.element_count()) / images;
  for_each_image(op, images, nanoseconds_per_sample * samples, context, run);
}

}  // namespace foveal::ops

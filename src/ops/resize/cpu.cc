#include <algorithm>
#include <cstdlib>
#include <utility>

#include "layout/copy.h"
#include "ops/call.h"
#include "ops/resize/methods.h"
#include "ops/resize/plan.h"
#include "resample/blend.h"

namespace foveal::ops {
namespace {

// The input and the output, as [N, C, H, W] or as planes.
struct Images {
  TensorView input;
  MutableTensorView output;

  template <class Change>
  Images changed(const Change& change) const {
    const auto apply = [&](const TensorView& view) {
      Shape shape = view.shape();
      Strides strides = view.byte_strides();
      change(shape, strides);
      return MutableTensorView(const_cast<void*>(view.data()), view.dtype(), shape, strides);
    };
    return {apply(input), apply(output)};
  }
};

template <int kOne, int kOther>
void swap_axes(Shape& shape, Strides& strides) {
  std::swap(shape[kOne], shape[kOther]);
  std::swap(strides[kOne], strides[kOther]);
}

// Whether the channels of this [N, C, H, W] view are closer in memory than its pixels.
bool is_interleaved(const TensorView& view) {
  const std::int64_t channel_step = std::abs(view.byte_strides()[1]);
  const std::int64_t pixel_step = std::abs(view.byte_strides()[view.size(3) > 1 ? 3 : 2]);
  return view.size(1) > 1 && channel_step > 0 && channel_step < pixel_step;
}

// [N, C, H, W] as [N, 1, H, W, C] or [N, C, H, W, 1].
Images as_planes(const Images& images, bool interleaved) {
  return images.changed([&](Shape& shape, Strides& strides) {
    shape.push_back(1);
    strides.push_back(size_of(images.input.dtype()));
    if (interleaved) swap_axes<1, 4>(shape, strides);
  });
}

// [N, C, H, W] as [1, N * C, H, W], if the strides allow.
Images as_one_image(const Images& images) {
  for (const TensorView& view : {images.input, TensorView(images.output)}) {
    const Strides& strides = view.byte_strides();
    if (view.size(1) > 1 && strides[0] != view.size(1) * strides[1]) return images;
  }
  return images.changed([](Shape& shape, Strides& strides) {
    if (shape[1] == 1) strides[1] = strides[0];
    shape[1] *= std::exchange(shape[0], 1);
  });
}

// Short rows cost more to reach than to work on. Planes that have them are better taken as the
// channels of a pixel.
Images planes_for(const ResizePlan& plan, bool has_short_rows) {
  const Images images{plan.input, plan.output};
  // If the two differ in memory order, the smaller one is the one to be repacked.
  const bool shrinks = plan.input.element_count() > plan.output.element_count();
  if (is_interleaved(shrinks ? plan.input : plan.output)) return as_planes(images, true);
  if (!has_short_rows) return as_planes(images, false);
  return as_planes(plan.input.size(1) < simd::kMaxVectorBytes ? as_one_image(images) : images,
                   true);
}

// For the methods that need dense rows, and so pay for long ones with two transposes.
Images dense_planes_for(const ResizePlan& plan, const resample::ExactTaps& vertical,
                        std::int64_t short_row_bytes) {
  constexpr std::int64_t kManyPlanes = 12;
  const std::int64_t planes = plan.input.size(0) * plan.input.size(1);
  const std::int64_t bytes = plan.input.byte_count() / planes + plan.output.byte_count() / planes;
  const std::int64_t used_rows =
      std::min(vertical.inputs, vertical.outputs() * vertical.stride) + vertical.outputs();
  return planes_for(plan, planes >= kManyPlanes && bytes / used_rows < short_row_bytes);
}

resample::ExactTaps taps_along(int axis, const ResizePlan& plan) {
  const std::int64_t from = plan.input.size(axis);
  const std::int64_t to = plan.output.size(axis);
  return plan.is_backward
             ? resample::transposed(resample::torch_taps(plan.mode, plan.antialias, to, from))
             : resample::torch_taps(plan.mode, plan.antialias, from, to);
}

// Blends directly if that is possible and takes less than `nanoseconds`. It may use up the taps.
bool try_direct_blend(const ResizePlan& plan, ResizeTaps& taps, double nanoseconds,
                      const Context& context) {
  constexpr std::int64_t kShortRow = 48;
  constexpr std::int64_t kThinImage = 4;
  if (plan.is_backward || std::max(taps.vertical.stride, taps.horizontal.stride) > 2 ||
      !plan.input.is_aligned() || !plan.output.is_aligned()) {
    return false;
  }
  const std::int64_t width = plan.output.size(3);
  Images planes = planes_for(plan, width < kShortRow);
  const bool goes_down_columns = width < kThinImage && plan.output.size(2) > kShortRow;
  if (goes_down_columns) planes = planes.changed(swap_axes<2, 3>);
  if (nanoseconds_directly(planes.input, planes.output) >= nanoseconds) return false;
  if (goes_down_columns) {
    std::swap(taps.vertical, taps.horizontal);
    taps.vertical_first = !taps.vertical_first;
  }
  blend_directly(planes.input, taps, planes.output, context);
  return true;
}

}  // namespace

void resize_cpu(const ResizePlan& plan, const Context& context) {
  if (plan.input.shape() == plan.output.shape()) return copy_view(plan.output, plan.input, context);
  ResizeTaps taps{taps_along(2, plan), taps_along(3, plan)};
  if (plan.mode == ResizeMode::kNearest && !plan.is_backward) {
    const Images planes = dense_planes_for(plan, taps.vertical, simd::kMaxVectorBytes / 2);
    return write_dense(planes.output, context, [&](const MutableTensorView& output) {
      pick_pixels(planes.input, taps, output, context);
    });
  }

  // The order decides how the result is rounded, so it depends on the sizes alone.
  const bool in_integers = plan.input.dtype() == DType::kUInt8 && plan.antialias;
  taps.vertical_first = in_integers ? resample::is_vertical_first(
                                          plan.pass_order, plan.input.size(2), plan.input.size(3),
                                          plan.output.size(2), plan.output.size(3))
                                    : pass_operations(taps, true) < pass_operations(taps, false);
  const Images planes = dense_planes_for(plan, taps.vertical, simd::kMaxVectorBytes);
  if (!in_integers &&
      try_direct_blend(plan, taps, nanoseconds_in_passes(planes.input, taps), context)) {
    return;
  }
  write_dense(planes.output, context, [&](const MutableTensorView& output) {
    blend_in_passes(planes.input, std::move(taps), in_integers, output, context);
  });
}

}  // namespace foveal::ops

#include "ops/resize/separable.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "layout/copy.h"
#include "ops/resize/methods.h"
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
Images planes_for(const Images& images, bool has_short_rows) {
  // If the two differ in memory order, the smaller one is the one to be repacked.
  const bool shrinks = images.input.element_count() > images.output.element_count();
  if (is_interleaved(shrinks ? images.input : images.output)) return as_planes(images, true);
  if (!has_short_rows) return as_planes(images, false);
  return as_planes(images.input.size(1) < simd::kDefaultVectorBytes ? as_one_image(images) : images,
                   true);
}

// For the methods that need dense rows, and so pay for long ones with two transposes.
Images dense_planes_for(const Images& images, const ResizeTaps& taps,
                        std::int64_t short_row_bytes) {
  constexpr std::int64_t kManyPlanes = 12;
  const std::int64_t planes = images.input.size(0) * images.input.size(1);
  const std::int64_t bytes =
      images.input.byte_count() / planes + images.output.byte_count() / planes;
  const resample::ExactTaps& vertical = taps.vertical;
  const std::int64_t used_rows =
      taps.depth.inputs * std::min(vertical.inputs, vertical.outputs() * vertical.stride) +
      images.output.size(2);
  return planes_for(images, planes >= kManyPlanes && bytes / used_rows < short_row_bytes);
}

// Whether the planes' samples at one place fall in so few cache sets that they evict each other.
bool planes_collide(const Images& images) {
  constexpr std::int64_t kCriticalStride = 512;
  return std::ranges::any_of(
      std::array{images.input, TensorView(images.output)}, [](const TensorView& view) {
        return view.byte_strides()[view.size(1) > 1 ? 1 : 0] % kCriticalStride == 0;
      });
}

// Blends directly if that is possible and takes less than `nanoseconds`. It may use up the taps.
bool try_direct_blend(const Images& images, ResizeTaps& taps, double nanoseconds,
                      const Context& context) {
  constexpr std::int64_t kShortRow = 48;
  constexpr std::int64_t kThinImage = 4;
  if (taps.is_transposed || taps.depth.inputs * taps.depth.outputs() > 1 ||
      std::max(taps.vertical.stride, taps.horizontal.stride) > 2 || !images.input.is_aligned() ||
      !images.output.is_aligned()) {
    return false;
  }
  const std::int64_t width = images.output.size(3);
  Images planes = planes_for(images, width < (planes_collide(images) ? kThinImage : kShortRow));
  const bool goes_down_columns = width < kThinImage && images.output.size(2) > kShortRow;
  if (goes_down_columns) planes = planes.changed(swap_axes<2, 3>);
  if (nanoseconds_directly(planes.input, planes.output) >= nanoseconds) return false;
  if (goes_down_columns) {
    std::swap(taps.vertical, taps.horizontal);
    taps.vertical_first = !taps.vertical_first;
  }
  blend_directly(planes.input, taps, planes.output, context);
  return true;
}

// The slices of a volume are one on top of the other.
void apply_to_rows(const Images& images, ResizeTaps& taps, Blending blending,
                   const Context& context) {
  if (blending == Blending::kNone) {
    const Images planes = dense_planes_for(images, taps, simd::kDefaultVectorBytes / 2);
    return write_dense(planes.output, context, [&](const MutableTensorView& output) {
      pick_pixels(planes.input, taps, output, context);
    });
  }
  const bool in_integers = blending == Blending::kIntegers;
  // The order decides how the result is rounded, so it depends on the sizes alone.
  if (!in_integers)
    taps.vertical_first = pass_operations(taps, true) < pass_operations(taps, false);
  const Images planes = dense_planes_for(images, taps, simd::kDefaultVectorBytes);
  if (!in_integers &&
      try_direct_blend(images, taps, nanoseconds_in_passes(planes.input, taps), context)) {
    return;
  }
  write_dense(planes.output, context, [&](const MutableTensorView& output) {
    blend_in_passes(planes.input, std::move(taps), in_integers, output, context);
  });
}

bool has_evenly_spaced_rows(const TensorView& volume) {
  const Strides& strides = volume.byte_strides();
  return volume.size(2) == 1 || volume.size(3) == 1 || strides[2] == volume.size(3) * strides[3];
}

// [N, C, D, H, W] as [N, C, D * H, W].
void stack_slices(Shape& shape, Strides& strides) {
  strides = {strides[0], strides[1], strides[shape[3] == 1 ? 2 : 3], strides[4]};
  shape = {shape[0], shape[1], shape[2] * shape[3], shape[4]};
}

}  // namespace

void ResizeTaps::transpose() {
  for (resample::ExactTaps* axis : {&vertical, &horizontal, &depth}) {
    *axis = resample::transposed(*axis);
  }
  is_transposed = true;
}

void apply_taps(const TensorView& input, ResizeTaps taps, Blending blending,
                const MutableTensorView& output, const Context& context) {
  if (input.rank() == 4) return apply_to_rows({input, output}, taps, blending, context);
  std::optional<DenseView> dense;
  if (!has_evenly_spaced_rows(input)) dense.emplace(input, context);
  const auto write = [&](const MutableTensorView& volumes) {
    const Images images{dense ? *dense : input, volumes};
    apply_to_rows(images.changed(stack_slices), taps, blending, context);
  };
  has_evenly_spaced_rows(output) ? write(output) : write_dense(output, context, write);
}

}  // namespace foveal::ops

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "sampling/cuda/points.h"

namespace foveal::cuda {

// Linear sampling of planar images, with the general kernel's results. A point has so little to
// load here that finding it and its taps is most of the work. So this kernel takes only dense
// images that are small enough for 32-bit offsets.
template <class T, int kDims>
class SamplePlanes {
 public:
  static constexpr int kThreads = kSamplingThreads;

  static bool serves(const Locator& locator, const TensorView& input, const TensorView& output,
                     double fill) {
    // A first corner lies up to two pixels outside along each axis, which adds less than 7 planes.
    constexpr std::int64_t kMaxElements = 1 << 28;
    // Up to here a float holds every pixel's position, so a clipped one needs no folding.
    constexpr std::int64_t kMaxSide = 1 << 24;
    return fill == 0 &&
           (locator.dtype == DType::kFloat32 ||
            locator.dtype == kDType<T>)&&input.is_contiguous() &&
           output.is_contiguous() &&
           std::max(input.element_count(), output.element_count()) <= kMaxElements &&
           std::max({input.size(2), input.size(3), input.size(4)}) <= kMaxSide;
  }

  // The tiling has one lane.
  SamplePlanes(const Tiling& tiling, const Locator& locator, const TensorView& input,
               const MutableTensorView& output, std::int64_t channels_per_group)
      : tiling_(tiling),
        locator_(locator),
        lowest_(locator.float_axes[0].padding == Padding::kZeros ? -2 : 0),
        input_(input.data<T>()),
        output_(output.data<T>()),
        from_(input),
        to_(output),
        channels_(static_cast<int>(input.size(1))),
        channels_per_group_(static_cast<int>(channels_per_group)) {
    for (int axis = 0; axis < kDims; ++axis)
      highest_[axis] = static_cast<float>(locator.float_axes[axis].size - 1) - lowest_;
  }

  FOVEAL_DEVICE void operator()(const Block& block) const {
    block.each_thread([&](int thread) {
      const Tiling::Seat seat = tiling_.seat(block.index, thread);
      if (!seat.is_taken) return;
      float position[kDims];
      if (std::is_same_v<T, float> || locator_.dtype == DType::kFloat32) {
        locator_.read<float>(seat.point, position);
      } else {
        locator_.read<T>(seat.point, position);
      }
      const Cell cell = locate(position);
      const auto n = static_cast<std::int32_t>(seat.point.n);
      const auto point = static_cast<std::int32_t>(seat.row * to_.row + seat.point.x);
      const int first = static_cast<int>(seat.channel_group) * channels_per_group_;
      Walk walk{input_ + (n * from_.image + first * from_.plane + cell.origin),
                output_ + (n * to_.image + first * to_.plane + point)};
      int count = std::min(channels_ - first, int{channels_per_group_});
      FOVEAL_NO_UNROLL
      for (; count > kBatch; count -= kBatch) blend<kBatch>(cell, walk);
      blend_last<kBatch>(cell, walk, count);
    });
  }

 private:
  static constexpr int kCorners = 1 << kDims;
  // The channels whose loads are in flight together.
  static constexpr int kBatch = 16 / kCorners;

  // The strides of a C-contiguous [N, C, D, H, W], in elements.
  struct Steps {
    std::int32_t row, slice, plane, image;

    explicit Steps(const TensorView& view)
        : row(static_cast<std::int32_t>(view.size(4))),
          slice(static_cast<std::int32_t>(view.size(3) * row)),
          plane(static_cast<std::int32_t>(view.size(2) * slice)),
          image(static_cast<std::int32_t>(view.size(1) * plane)) {}
  };

  // Linear taps are never folded, so the corners follow the first at steps that all points share.
  // Bit `axis` of a corner's number picks its tap.
  struct Cell {
    std::int32_t origin;  // The first corner's offset. It may lie outside the image.
    float weights[kCorners];
    bool inside[kCorners];
  };

  struct Walk {
    const T* source;
    T* target;
  };

  // What sampling::Window finds, without its 64-bit indices and its branches on the padding.
  FOVEAL_DEVICE Cell locate(float* position) const {
    const sampling::Axis<float>* axes = locator_.float_axes;
    FOVEAL_UNROLL
    for (int axis = 0; axis < kDims; ++axis) position[axis] = axes[axis].to_pixels(position[axis]);
    if (axes[0].padding == Padding::kReflection) {
      FOVEAL_UNROLL
      for (int axis = 0; axis < kDims; ++axis)
        position[axis] = sampling::reflect<float>({position[axis], 0}, axes[axis]).value;
    }
    const std::int32_t steps[] = {1, from_.row, from_.slice};
    Cell cell;
    cell.origin = 0;
    FOVEAL_UNROLL
    for (int axis = 0; axis < kDims; ++axis) {
      // fmax takes NaN to the lower limit.
      const float clipped = std::fmin(std::fmax(position[axis], lowest_), highest_[axis]);
      const auto first = static_cast<std::int32_t>(std::floor(clipped));
      float weights[2];
      sampling::tap_weights<2>(clipped - static_cast<float>(first), weights);
      cell.origin += first * steps[axis];
      FOVEAL_UNROLL
      for (int k = 0; k < kCorners; ++k) {
        const int tap = k >> axis & 1;
        const bool inside =
            static_cast<std::uint32_t>(first + tap) < static_cast<std::uint32_t>(axes[axis].size);
        cell.weights[k] = axis == 0 ? weights[tap] : cell.weights[k] * weights[tap];
        cell.inside[k] = inside && (axis == 0 || cell.inside[k]);
      }
    }
    return cell;
  }

  template <int kCount>
  FOVEAL_DEVICE void blend(const Cell& cell, Walk& walk) const {
    T values[kCount][kCorners];
    FOVEAL_UNROLL
    for (int i = 0; i < kCount; ++i, walk.source += from_.plane) {
      FOVEAL_UNROLL
      for (int k = 0; k < kCorners; ++k) {
        const T* row = walk.source + ((k >> 1 & 1) * from_.row + (k >> 2) * from_.slice);
        values[i][k] = load_if(cell.inside[k], row + (k & 1));
      }
    }
    FOVEAL_UNROLL
    for (int i = 0; i < kCount; ++i, walk.target += to_.plane) {
      float sum = 0;
      FOVEAL_UNROLL
      for (int k = 0; k < kCorners; ++k)
        sum = std::fma(cell.weights[k], to_real<float>(values[i][k]), sum);
      *walk.target = to_element<T>(sum);
    }
  }

  // `count` is from 1 to kMost.
  template <int kMost>
  FOVEAL_DEVICE void blend_last(const Cell& cell, Walk& walk, int count) const {
    if constexpr (kMost > 1) {
      if (count < kMost) return blend_last<kMost - 1>(cell, walk, count);
    }
    blend<kMost>(cell, walk);
  }

  Tiling tiling_;
  Locator locator_;
  float lowest_, highest_[kDims];  // Where sampling::locate clips a position.
  const T* input_;
  T* output_;
  Steps from_, to_;
  int channels_, channels_per_group_;
};

}  // namespace foveal::cuda

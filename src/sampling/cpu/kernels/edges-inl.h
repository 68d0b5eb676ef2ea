// Vectors of windows that may have taps outside the lattice, which here spans the whole image.

#if defined(FOVEAL_SAMPLING_EDGES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_EDGES_INL_H_
#undef FOVEAL_SAMPLING_EDGES_INL_H_
#else
#define FOVEAL_SAMPLING_EDGES_INL_H_
#endif

#include <hwy/highway.h>

#include "sampling/cpu/kernels/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

template <class W>
HWY_INLINE hn::Mask<Tag<W>> widen(hn::Mask<IndexTag<W>> mask) {
  if constexpr (std::is_same_v<W, float>) {
    return hn::RebindMask(Tag<W>(), mask);
  } else {
    const auto wide = hn::PromoteTo(Tag<std::int64_t>(), hn::VecFromMask(IndexTag<W>(), mask));
    return hn::MaskFromVec(hn::BitCast(Tag<W>(), wide));
  }
}

// The windows that have no tap inside.
template <class W>
HWY_INLINE hn::Mask<Tag<W>> outside_lanes(const Windows<W>& windows, int pixel) {
  const IndexTag<W> di;
  return widen<W>(hn::LoadU(di, windows.offset + pixel) == hn::Set(di, kOutsideOffset));
}

// Linear windows are moved inside the image, read like interior ones, and moved back in registers.
template <class W, int kDims>
struct LinearEdges {
  const std::int32_t* offsets;
  // Whether the first tap lies before the image, and the second after it.
  hn::Mask<Tag<W>> before[kDims], after[kDims];

  HWY_INLINE LinearEdges(const Windows<W>& windows, const Lattice& lattice, int pixel)
      : offsets(windows.readable + pixel) {
    const IndexTag<W> di;
    for (int axis = 0; axis < kDims; ++axis) {
      const auto first = hn::LoadU(di, windows.first[axis] + pixel);
      before[axis] = widen<W>(first < hn::Zero(di));
      after[axis] = widen<W>(first > hn::Set(di, lattice.end[axis] - 2));
    }
  }

  // Turns what was read along an axis into the taps' values, given those that they have outside.
  HWY_INLINE void move_back(int axis, Vec<W>& first, Vec<W>& second, Vec<W> first_outside,
                            Vec<W> second_outside) const {
    const Vec<W> lower = hn::IfThenElse(after[axis], second, first);
    const Vec<W> upper = hn::IfThenElse(before[axis], first, second);
    first = hn::IfThenElse(before[axis], first_outside, lower);
    second = hn::IfThenElse(after[axis], second_outside, upper);
  }
};

// Cubic taps are folded one by one, so each has its own offset.
template <class W, int kDims>
struct CubicEdges {
  // With x fastest. A tap outside has the offset of some pixel inside.
  std::int32_t offsets[window_taps(4, kDims)][kLanes<W>];
  hn::Mask<Tag<W>> inside[kDims][4];

  HWY_INLINE CubicEdges(const Windows<W>& windows, const Lattice& lattice, int pixel) {
    const IndexTag<W> di;
    const Padding padding = lattice.axes[0].padding;
    const auto edge = hn::Set(di, lattice.axes[0].align_corners ? 0 : 1);
    hn::Vec<IndexTag<W>> along[kDims][4];
    for (int axis = 0; axis < kDims; ++axis) {
      const auto last = hn::Set(di, lattice.end[axis] - 1);
      for (int k = 0; k < 4; ++k) {
        auto index = hn::LoadU(di, windows.first[axis] + pixel) + hn::Set(di, k);
        if (padding == Padding::kReflection) {
          index = hn::Min(index, last + last + edge - index);
          index = hn::Max(index, hn::Neg(edge + index));
        }
        const auto clamped = hn::Min(hn::Max(index, hn::Zero(di)), last);
        inside[axis][k] = widen<W>((padding == Padding::kZeros ? index : clamped) == clamped);
        along[axis][k] = clamped * hn::Set(di, lattice.stride[axis]);
      }
    }
    for (int row = 0; row < window_taps(4, kDims - 1); ++row) {
      auto start = in_own_image(along[1][row % 4], windows.image_offsets, pixel);
      if constexpr (kDims == 3) start = start + along[2][row / 4];
      for (int k = 0; k < 4; ++k) hn::StoreU(start + along[0][k], di, offsets[row * 4 + k]);
    }
  }
};

template <class W, int kTaps, int kDims>
using Edges = std::conditional_t<kTaps == 2, LinearEdges<W, kDims>, CubicEdges<W, kDims>>;

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

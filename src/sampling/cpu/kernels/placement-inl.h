// From the windows' first taps to their offsets, and to the lists of vectors.

#if defined(FOVEAL_SAMPLING_PLACEMENT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_PLACEMENT_INL_H_
#undef FOVEAL_SAMPLING_PLACEMENT_INL_H_
#else
#define FOVEAL_SAMPLING_PLACEMENT_INL_H_
#endif

#include <hwy/highway.h>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// Folding can bring a cubic tap one pixel beyond its window.
constexpr int fold_reach(int taps, Padding padding) {
  return taps == 4 && padding != Padding::kZeros ? 1 : 0;
}

// Where a vector's windows lie in a lattice, from their first taps.
template <class W, int kDims>
class Placement {
 public:
  using Index = hn::Vec<IndexTag<W>>;

  HWY_INLINE Placement(const Lattice& lattice, int taps) {
    const IndexTag<W> d;
    const int reach = fold_reach(taps, lattice.axes[0].padding);
    lead_ = hn::Set(d, taps - 1 + reach);
    for (int axis = 0; axis < kDims; ++axis) {
      const int size = lattice.end[axis] - lattice.begin[axis];
      const int spare = size - taps - (axis == 0 ? lattice.overread : 0);
      stride_[axis] = hn::Set(d, lattice.stride[axis]);
      last_interior_[axis] = hn::Set(d, std::max(spare, -1));
      // An axis of one pixel has stride 0, so both linear taps read that pixel.
      last_readable_[axis] = hn::Set(d, std::max(size - taps, 0));
      last_near_[axis] = hn::Set(d, size - 1 + reach);
    }
  }

  // The first taps count from the lattice's begin.
  HWY_INLINE Index offset(const Index* first) const {
    Index sum = first[0] * stride_[0];
    for (int axis = 1; axis < kDims; ++axis) sum = sum + first[axis] * stride_[axis];
    return sum;
  }

  // That of the nearest window with no tap outside.
  HWY_INLINE Index readable_offset(const Index* first) const {
    Index moved[kDims];
    for (int a = 0; a < kDims; ++a)
      moved[a] = hn::Clamp(first[a], hn::Zero(IndexTag<W>()), last_readable_[a]);
    return offset(moved);
  }

  // Whether some tap is outside. A number is out of range if it or what it leaves is negative.
  HWY_INLINE auto crosses(const Index* first) const {
    Index signs = hn::Zero(IndexTag<W>());
    for (int a = 0; a < kDims; ++a) signs = signs | first[a] | (last_interior_[a] - first[a]);
    return signs < hn::Zero(IndexTag<W>());
  }

  // Whether all of them are.
  HWY_INLINE auto leaves(const Index* first) const {
    Index signs = hn::Zero(IndexTag<W>());
    for (int a = 0; a < kDims; ++a) signs = signs | (first[a] + lead_) | (last_near_[a] - first[a]);
    return signs < hn::Zero(IndexTag<W>());
  }

 private:
  Index lead_, stride_[kDims], last_interior_[kDims], last_readable_[kDims], last_near_[kDims];
};

// Writes the offsets of some vectors, with their marks, and adds each vector to its list.
template <class W, int kDims>
void classify(const Lattice& lattice, int taps, const VectorList& vectors, Windows<W>& windows) {
  const IndexTag<W> d;
  const Placement<W, kDims> placement(lattice, taps);
  const auto begin = hn::Set(d, lattice.begin[kDims - 1]);
  const int count = windows.count;
  const std::int32_t* image_offsets = windows.image_offsets;
  VectorList::Appender interior(windows.interior);
  VectorList::Appender edge(windows.edge);
  VectorList::Appender outside(windows.outside);
  for (const int i : vectors) {
    hn::Vec<IndexTag<W>> first[kDims];
    for (int axis = 0; axis < kDims; ++axis) first[axis] = hn::Load(d, windows.first[axis] + i);
    first[kDims - 1] = first[kDims - 1] - begin;
    const auto crosses = placement.crosses(first);
    const auto leaves = placement.leaves(first);
    const auto readable = in_own_image(placement.readable_offset(first), image_offsets, i);
    hn::Store(readable, d, windows.readable + i);
    const auto offset = hn::IfThenElse(crosses, hn::Set(d, kEdgeOffset), readable);
    hn::Store(hn::IfThenElse(leaves, hn::Set(d, kOutsideOffset), offset), d, windows.offset + i);
    const bool is_full = i + kLanes<W> <= count;
    const bool is_interior = is_full & hn::AllFalse(d, crosses);
    const bool is_outside = is_full & hn::AllTrue(d, leaves);
    interior.add_if(is_interior, i);
    outside.add_if(is_outside, i);
    edge.add_if(is_interior == is_outside, i);
  }
}

template <class W, int kDims>
void confine(const Lattice& lattice, int taps, Windows<W>& windows) {
  VectorList all;
  {
    VectorList::Appender vectors(all);
    for (int i = 0; i < windows.count; i += kLanes<W>) vectors.add_if(true, i);
  }
  windows.clear_lists();
  classify<W, kDims>(lattice, taps, all, windows);
}

// Places a run whose count is set. first_taps(i, is_full, first) gives those of the vector at pixel
// i, and sees that they are stored. Interior vectors, which are the most, are placed at once, and
// so is a single tap, which is either inside or outside.
template <int kTaps, int kDims, class W, class FirstTaps>
HWY_INLINE void place_run(const Lattice& lattice, Windows<W>& windows,
                          const FirstTaps& first_taps) {
  const IndexTag<W> d;
  const Placement<W, kDims> placement(lattice, kTaps);
  const auto begin = hn::Set(d, lattice.begin[kDims - 1]);
  auto lowest = hn::Set(d, hwy::LimitsMax<std::int32_t>());
  auto highest = hn::Set(d, hwy::LimitsMin<std::int32_t>());
  const std::int32_t* image_offsets = windows.image_offsets;
  windows.clear_lists();
  VectorList rest;
  {
    VectorList::Appender interior(windows.interior);
    VectorList::Appender others(kTaps == 1 ? windows.edge : rest);
    const auto place = [&](std::ptrdiff_t i, bool is_full) FOVEAL_LAMBDA {
      hn::Vec<IndexTag<W>> first[kDims];
      first_taps(i, is_full, first);
      auto& layer = first[kDims - 1];
      lowest = hn::Min(lowest, layer);
      highest = hn::Max(highest, layer);
      layer = layer - begin;
      const auto crosses = placement.crosses(first);
      auto offset = in_own_image(placement.offset(first), image_offsets, i);
      if constexpr (kTaps == 1) {
        hn::Store(hn::IfThenZeroElse(crosses, offset), d, windows.readable + i);
        offset = hn::IfThenElse(crosses, hn::Set(d, kOutsideOffset), offset);
      }
      hn::Store(offset, d, windows.offset + i);
      const bool is_interior = is_full & hn::AllFalse(d, crosses);
      interior.add_if(is_interior, i);
      others.add_if(!is_interior, i);
    };
    const std::ptrdiff_t count = windows.count;
    std::ptrdiff_t i = 0;
    for (; i + kLanes<W> <= count; i += kLanes<W>) place(i, true);
    if (i < count) place(i, false);
  }
  const std::int64_t folds = fold_reach(kTaps, lattice.axes[0].padding);
  windows.reach = {hn::GetLane(hn::MinOfLanes(d, lowest)) - folds,
                   hn::GetLane(hn::MaxOfLanes(d, highest)) + folds + kTaps};
  if (!rest.empty()) classify<W, kDims>(lattice, kTaps, rest, windows);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// From coordinates to windows: sampling/axis.h on vectors.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/kernels/locate.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/grid_sample/kernels/coordinates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

template <class To, class V>
HWY_INLINE auto convert(V v) {
  using From = hn::TFromV<V>;
  const hn::Rebind<To, hn::DFromV<V>> d;
  if constexpr (std::is_same_v<To, From>) {
    return v;
  } else if constexpr (sizeof(To) == sizeof(From)) {
    return hn::ConvertTo(d, v);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return hn::DemoteTo(d, v);
  } else {
    return hn::PromoteTo(d, v);
  }
}

// Whole numbers as integers. NaN and those too large become some index outside every image, which
// x86 does by itself and Highway would spend four more instructions to refine.
template <class V>
HWY_INLINE auto to_index(V whole) {
  using D = hn::DFromV<V>;
#if HWY_TARGET == HWY_AVX2
  using Index = hn::Vec<hn::Rebind<std::int32_t, D>>;
  if constexpr (std::is_same_v<hn::TFromV<V>, double>) {
    return Index{_mm256_cvttpd_epi32(whole.raw)};
  } else if constexpr (sizeof(V) == 32) {
    return Index{_mm256_cvttps_epi32(whole.raw)};
  } else {
    return Index{_mm_cvttps_epi32(whole.raw)};
  }
#else
  const V limit = hn::Set(D(), 1 << 30);
  return convert<std::int32_t>(hn::IfThenElse(hn::Abs(whole) < limit, whole, limit));
#endif
}

// Replaces the fractions, which are stored as the second weights. Compilers vectorise it.
template <class W>
void expand_cubic(int axis, bool with_slopes, Windows<W>& windows) {
  const int count = static_cast<int>(round_up(windows.count, kLanes<W>));
  const auto tabulate = [&](RunOf<W>* table, auto function) FOVEAL_LAMBDA {
    for (int i = 0; i < count; ++i) {
      W values[4];
      function(windows.weight[axis][1][i], values);
      for (int k = 0; k < 4; ++k) table[k][i] = values[k];
    }
  };
  if (with_slopes) tabulate(windows.slope[axis], [](W t, W* out) { tap_slopes<4>(t, out); });
  tabulate(windows.weight[axis], [](W t, W* out) { tap_weights<4>(t, out); });
}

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
      last_near_[axis] = hn::Set(d, size - 1 + reach);
    }
  }

  // The first taps count from the lattice's begin.
  HWY_INLINE Index offset(const Index* first) const {
    Index sum = first[0] * stride_[0];
    for (int axis = 1; axis < kDims; ++axis) sum = sum + first[axis] * stride_[axis];
    return sum;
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
  Index lead_, stride_[kDims], last_interior_[kDims], last_near_[kDims];
};

// Writes the offsets of some vectors, with their marks, and adds each vector to its list.
template <class W, int kDims>
void classify(const Lattice& lattice, int taps, const VectorList& vectors, Windows<W>& windows) {
  const IndexTag<W> d;
  const Placement<W, kDims> placement(lattice, taps);
  const auto begin = hn::Set(d, lattice.begin[kDims - 1]);
  const int count = windows.count;
  VectorList::Appender interior(windows.interior);
  VectorList::Appender edge(windows.edge);
  VectorList::Appender outside(windows.outside);
  for (const int i : vectors) {
    hn::Vec<IndexTag<W>> first[kDims];
    for (int axis = 0; axis < kDims; ++axis) first[axis] = hn::Load(d, windows.first[axis] + i);
    first[kDims - 1] = first[kDims - 1] - begin;
    const auto crosses = placement.crosses(first);
    const auto leaves = placement.leaves(first);
    const auto offset = hn::IfThenElse(crosses, hn::Set(d, kEdgeOffset), placement.offset(first));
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

// One pass gives every pixel its weights and settles the interior vectors, which are the most.
template <class Real, class W, int kTaps, int kDims>
class Locate {
 public:
  static void run(const Source& source, const Lattice& lattice, std::int64_t begin, int count,
                  Windows<W>& windows) {
    alignas(64) RunOf<Real> computed[kDims];
    const RunCoordinates<Real, kDims> coordinates(source, begin, count, computed);
    windows.count = count;
    windows.clear_lists();
    VectorList rest;
    if (source.sampler.padding == Padding::kZeros) {
      locate<false>(coordinates, source, lattice, windows, rest);
      for (int axis = 0; axis < kDims && source.with_slopes; ++axis) {
        std::fill_n(windows.scale[axis], round_up(count, kLanes<W>),
                    W(axes_of(lattice)[axis].scale));
      }
    } else {
      locate<true>(coordinates, source, lattice, windows, rest);
    }
    if (!rest.empty()) classify<W, kDims>(lattice, kTaps, rest, windows);
    if constexpr (kTaps == 4) {
      for (int axis = 0; axis < kDims; ++axis) expand_cubic(axis, source.with_slopes, windows);
    }
  }

 private:
  // A vector of windows takes one or two of positions.
  using D = hn::Rebind<Real, Tag<std::common_type_t<Real, W>>>;
  using V = hn::Vec<D>;
  static constexpr int kStep = static_cast<int>(hn::MaxLanes(D()));
  static constexpr int kParts = kLanes<W> / kStep;
  // The taps before the pixel at or before the position.
  static constexpr int kLead = (kTaps - 1) / 2;

  template <class Number>
  static HWY_INLINE V set(Number value) {
    return hn::Set(D(), static_cast<Real>(value));
  }

  template <class Part>
  static HWY_INLINE auto join(const Part* parts) {
    if constexpr (kParts == 1) {
      return parts[0];
    } else {
      return hn::Combine(hn::Twice<hn::DFromV<Part>>(), parts[1], parts[0]);
    }
  }

  static HWY_INLINE const Axis<Real>* axes_of(const Lattice& lattice) {
    if constexpr (std::is_same_v<Real, float>) {
      return lattice.float_axes;
    } else {
      return lattice.axes;
    }
  }

  template <bool kPadded>
  static HWY_NOINLINE void locate(const RunCoordinates<Real, kDims> coordinates,
                                  const Source& source, const Lattice& lattice, Windows<W>& windows,
                                  VectorList& rest) {
    const IndexTag<W> di;
    const Placement<W, kDims> placement(lattice, kTaps);
    const auto begin = hn::Set(di, lattice.begin[kDims - 1]);
    Axis<Real> axes[kDims];  // The stores cannot change this copy.
    std::copy_n(axes_of(lattice), kDims, axes);
    const bool normalized = source.sampler.normalized;
    const bool with_slopes = source.with_slopes;
    const int count = windows.count;
    VectorList::Appender interior(windows.interior);
    VectorList::Appender others(rest);

    auto lowest = hn::Set(di, hwy::LimitsMax<std::int32_t>());
    auto highest = hn::Set(di, hwy::LimitsMin<std::int32_t>());

    const auto locate_vector = [&](int i, bool is_full) FOVEAL_LAMBDA {
      V positions[kDims][kParts];
      for (int part = 0; part < kParts; ++part) {
        const int j = i + part * kStep;
        const auto values =
            is_full ? coordinates.load(D(), j) : coordinates.load_first(D(), j, count - j);
#pragma GCC unroll 3
        for (int axis = 0; axis < kDims; ++axis) {
          V position = values[axis];
          if (normalized)
            position = (position + set(1)) * set(axes[axis].scale) + set(axes[0].origin);
          if constexpr (kPadded) {
            position = pad(position, axes[axis], with_slopes ? windows.scale[axis] + j : nullptr);
          }
          positions[axis][part] = position;
        }
      }
      hn::Vec<IndexTag<W>> first[kDims];
#pragma GCC unroll 3
      for (int axis = 0; axis < kDims; ++axis) {
        first[axis] = split(positions[axis], axis, i, windows);
        hn::Store(first[axis], di, windows.first[axis] + i);
      }
      lowest = hn::Min(lowest, first[kDims - 1]);
      highest = hn::Max(highest, first[kDims - 1]);
      first[kDims - 1] = first[kDims - 1] - begin;
      hn::Store(placement.offset(first), di, windows.offset + i);
      const bool is_interior = is_full & hn::AllFalse(di, placement.crosses(first));
      interior.add_if(is_interior, i);
      others.add_if(!is_interior, i);
    };
    int i = 0;
    for (; i + kLanes<W> <= count; i += kLanes<W>) locate_vector(i, true);
    if (i < count) locate_vector(i, false);
    const std::int64_t folds = fold_reach(kTaps, source.sampler.padding);
    windows.reach = {hn::GetLane(hn::MinOfLanes(di, lowest)) - folds,
                     hn::GetLane(hn::MaxOfLanes(di, highest)) + folds + kTaps};
  }

  // Border and reflection. Unless `scales` is null, it gets the derivative by the coordinate.
  static HWY_INLINE V pad(V position, const Axis<Real>& axis, W* scales) {
    const V last = set(axis.size - 1);
    V scale = set(axis.scale);
    const auto stays = hn::And(position > set(0), position < last);
    if (axis.padding == Padding::kReflection && !hn::AllTrue(D(), stays)) {
      const V distance = hn::Abs(position - set(axis.mirror));
      const V forth = distance - hn::Trunc(distance / set(axis.period)) * set(axis.period);
      const V back = set(axis.period) - forth;
      const auto flipped = hn::Xor(forth > back, position < set(axis.mirror));
      const auto lost = hn::IsNaN(forth);
      scale = hn::IfThenZeroElse(lost, hn::IfThenElse(flipped, hn::Neg(scale), scale));
      position = hn::IfThenElse(stays, position, hn::Min(forth, back) + set(axis.mirror));
      position = hn::IfThenZeroElse(lost, position);
    }
    const V low = set(-kLead);
    const V high = last + set(kLead);
    const auto above = position > low;
    if (scales != nullptr) {
      const V inside = hn::IfThenElseZero(hn::And(above, position < high), scale);
      hn::Store(convert<W>(inside), hn::Rebind<W, D>(), scales);
    }
    return hn::Min(hn::IfThenElse(above, position, low), high);
  }

  // Stores the linear weights, and returns the first taps.
  static HWY_INLINE hn::Vec<IndexTag<W>> split(const V* positions, int axis, int i,
                                               Windows<W>& windows) {
    hn::Vec<hn::Rebind<std::int32_t, D>> pixels[kParts];
    [[maybe_unused]] hn::Vec<hn::Rebind<W, D>> fractions[kParts];
    for (int part = 0; part < kParts; ++part) {
      const V whole = kTaps == 1 ? hn::Round(positions[part]) : hn::Floor(positions[part]);
      pixels[part] = to_index(whole);
      fractions[part] = convert<W>(positions[part] - whole);
    }
    const Tag<W> d;
    if constexpr (kTaps > 1) hn::Store(join(fractions), d, windows.weight[axis][1] + i);
    if constexpr (kTaps == 2)
      hn::Store(hn::Set(d, 1) - join(fractions), d, windows.weight[axis][0] + i);
    return join(pixels) - hn::Set(IndexTag<W>(), kLead);
  }
};

template <class Real, class W, int kDims>
LocateKernel<W> pick_taps(int taps) {
  if (taps == 1) return Locate<Real, W, 1, kDims>::run;
  return taps == 2 ? Locate<Real, W, 2, kDims>::run : Locate<Real, W, 4, kDims>::run;
}

}  // namespace

template <class W>
LocateKernel<W> pick_locate(int taps, int dims, bool in_float64) {
  if (in_float64) return dims == 2 ? pick_taps<double, W, 2>(taps) : pick_taps<double, W, 3>(taps);
  return dims == 2 ? pick_taps<float, W, 2>(taps) : pick_taps<float, W, 3>(taps);
}

template <class W>
void confine_windows(const Lattice& lattice, int taps, int dims, Windows<W>& windows) {
  (dims == 2 ? confine<W, 2> : confine<W, 3>)(lattice, taps, windows);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
LocateKernel<W> locate_kernel(int taps, int dims, bool in_float64) {
  return FOVEAL_DISPATCH(pick_locate<W>)(taps, dims, in_float64);
}

template <class W>
void confine_windows(const Lattice& lattice, int taps, int dims, Windows<W>& windows) {
  FOVEAL_DISPATCH(confine_windows<W>)(lattice, taps, dims, windows);
}

template LocateKernel<float> locate_kernel(int, int, bool);
template LocateKernel<double> locate_kernel(int, int, bool);
template void confine_windows(const Lattice&, int, int, Windows<float>&);
template void confine_windows(const Lattice&, int, int, Windows<double>&);

}  // namespace foveal::sampling
#endif

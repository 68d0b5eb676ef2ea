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

template <class To, class V>
HWY_INLINE void store_as(V v, To* to) {
  hn::StoreU(convert<To>(v), hn::Rebind<To, hn::DFromV<V>>(), to);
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

// Most windows lie inside the image, where no padding applies, so a first pass does only those. A
// second one does the vectors that it leaves, or all of them if most have lately been edges.
template <class Real, class W, int kTaps, int kDims>
class Locate {
 public:
  static void run(const Source& source, const Lattice& lattice, std::int64_t begin, int count,
                  Windows<W>& windows) {
    alignas(64) RunOf<Real> computed[kDims];
    const RunCoordinates<Real, kDims> coordinates(source, begin, count, computed);
    if constexpr (kTaps == 1) {
      if (source.sampler.padding != Padding::kReflection) {
        return locate_nearest(coordinates, lattice, count, windows);
      }
    }
    const Axis<Real>* axes = axes_of(lattice);
    const bool has_first_pass =
        kTaps > 1 && count >= 64 && windows.interior.size() >= windows.edge.size();
    windows.count = count;
    windows.interior.clear();
    windows.edge.clear();
    windows.outside.clear();
    VectorList rest;
    if (has_first_pass) {
      for (int axis = 0; axis < kDims && source.with_slopes; ++axis) {
        std::fill_n(windows.scale[axis], count, W(axes[axis].scale));
      }
      locate_interior(coordinates, axes, source.sampler.normalized, lattice, windows, rest);
    } else {
      rest.clear();
      for (int i = 0; i < count; i += kLanes<W>) rest.push_back_if(true, i);
    }
    if (!rest.empty()) locate_rest(coordinates, source.with_slopes, lattice, windows, rest);
    if constexpr (kTaps == 4) {
      for (int axis = 0; axis < kDims; ++axis) expand_cubic(axis, source.with_slopes, windows);
    }
  }

 private:
  using D = hn::Rebind<Real, Tag<std::common_type_t<Real, W>>>;
  using V = hn::Vec<D>;
  using DI = hn::Rebind<std::int32_t, D>;
  static constexpr int kStep = static_cast<int>(hn::MaxLanes(D()));
  // The taps before the pixel at or before the position.
  static constexpr int kLead = (kTaps - 1) / 2;

  template <class Number>
  static HWY_INLINE V set(Number value) {
    return hn::Set(D(), static_cast<Real>(value));
  }

  static HWY_INLINE const Axis<Real>* axes_of(const Lattice& lattice) {
    if constexpr (std::is_same_v<Real, float>) {
      return lattice.float_axes;
    } else {
      return lattice.axes;
    }
  }

  static HWY_INLINE V to_pixels(V coordinate, const Axis<Real>& axis) {
    return (coordinate + set(axis.shift)) * set(axis.scale) + set(axis.origin);
  }

  // Stores the linear weights, and returns the pixel that they count from.
  static HWY_INLINE V split(V position, int axis, int i, Windows<W>& windows) {
    if constexpr (kTaps == 1) return hn::Round(position);
    const V whole = hn::Floor(position);
    const auto t = convert<W>(position - whole);
    store_as(t, windows.weight[axis][1] + i);
    if (kTaps == 2) store_as(hn::Set(hn::Rebind<W, D>(), 1) - t, windows.weight[axis][0] + i);
    return whole;
  }

  // The first pass's test and arithmetic along one axis.
  struct Interior {
    V low, high;  // Both are exclusive.
    V stride;
    hn::Vec<DI> integer_stride;
  };

  // Adding kBias to a whole float from 0 to 2^23 puts it in the low bits, at less cost than a
  // conversion. The bits above drop out of the offset with `origin`.
  static constexpr float kBias = 0x1p23F;

  static HWY_INLINE void locate_interior(const RunCoordinates<Real, kDims> coordinates,
                                         const Axis<Real>* given, bool normalized,
                                         const Lattice& lattice, Windows<W>& windows,
                                         VectorList& rest) {
    constexpr bool kInFloat = std::is_same_v<Real, float>;
    Axis<Real> axes[kDims];
    Interior limits[kDims];
    std::int64_t origin = 0;
    for (int axis = 0; axis < kDims; ++axis) {
      const int end = lattice.end[axis] - (axis == 0 ? lattice.overread : 0);
      axes[axis] = given[axis];
      limits[axis] = {set(lattice.begin[axis] + kLead), set(std::min(end - kTaps / 2, 1 << 22)),
                      set(lattice.stride[axis]), hn::Set(DI(), lattice.stride[axis])};
      const std::int64_t bias = kInFloat ? bits_as<std::int32_t>(kBias) : 0;
      origin += (lattice.begin[axis] + kLead + bias) * lattice.stride[axis];
    }

    std::int16_t* interior = windows.interior.room();
    std::int16_t* left = rest.room();
    const int count = windows.count;
    int i = 0;
    for (; i + kLanes<W> <= count; i += kLanes<W>) {
      auto inside = hn::FirstN(D(), kStep);
      for (int j = i; j < i + kLanes<W>; j += kStep) {
        auto positions = coordinates.load(D(), j);
        if (normalized) {
          for (int axis = 0; axis < kDims; ++axis)
            positions[axis] = to_pixels(positions[axis], axes[axis]);
        }
        auto offset = hn::Set(DI(), static_cast<std::int32_t>(-origin));
        V exact_offset = set(-origin);
        for (int axis = 0; axis < kDims; ++axis) {
          const Interior& along = limits[axis];
          inside =
              hn::And(inside, hn::And(positions[axis] > along.low, positions[axis] < along.high));
          const V whole = split(positions[axis], axis, j, windows);
          if constexpr (kInFloat) {
            offset = offset + hn::BitCast(DI(), whole + set(kBias)) * along.integer_stride;
          } else {
            exact_offset = hn::MulAdd(whole, along.stride, exact_offset);
          }
        }
        if constexpr (!kInFloat) offset = hn::DemoteTo(DI(), exact_offset);
        hn::StoreU(offset, DI(), windows.offset + j);
      }
      // Scattered positions would make a branch unpredictable.
      const bool is_interior = hn::AllTrue(D(), inside);
      *interior = *left = static_cast<std::int16_t>(i);
      interior += is_interior ? 1 : 0;
      left += is_interior ? 0 : 1;
    }
    if (i < count) *left++ = static_cast<std::int16_t>(i);
    windows.interior.end_at(interior);
    rest.end_at(left);
  }

  static HWY_INLINE hn::Mask<DI> narrow(hn::Mask<D> mask) {
    if constexpr (std::is_same_v<Real, float>) {
      return hn::RebindMask(DI(), mask);
    } else {
      return hn::DemoteTo(DI(), hn::IfThenElseZero(mask, set(1))) > hn::Zero(DI());
    }
  }

  // A single tap is either inside or outside, so one pass settles every pixel. No vector is listed
  // as outside.
  static HWY_INLINE void locate_nearest(const RunCoordinates<Real, kDims> coordinates,
                                        const Lattice& lattice, int count, Windows<W>& windows) {
    const bool clamps = lattice.axes[0].padding == Padding::kBorder;
    Axis<Real> axes[kDims];
    V begin[kDims];
    V size[kDims];
    V last[kDims];
    hn::Vec<DI> stride[kDims];
    for (int axis = 0; axis < kDims; ++axis) {
      axes[axis] = axes_of(lattice)[axis];
      begin[axis] = set(lattice.begin[axis]);
      size[axis] = set(lattice.end[axis] - lattice.begin[axis]);
      last[axis] = set(axes[axis].size - 1);
      stride[axis] = hn::Set(DI(), lattice.stride[axis]);
    }
    windows.count = count;
    windows.outside.clear();
    std::int16_t* interior = windows.interior.room();
    std::int16_t* edge = windows.edge.room();
    for (int i = 0; i < count; i += kLanes<W>) {
      bool is_interior = i + kLanes<W> <= count;
      for (int j = i; j < i + kLanes<W>; j += kStep) {
        const auto values = coordinates.load_first(D(), j, count - j);
        auto inside = hn::FirstN(D(), kStep);
        auto offset = hn::Zero(DI());
        for (int axis = 0; axis < kDims; ++axis) {
          V position = to_pixels(values[axis], axes[axis]);
          if (clamps)
            position = hn::Min(hn::IfThenElseZero(position > set(0), position), last[axis]);
          const V index = hn::Round(position) - begin[axis];
          inside = hn::And(inside, hn::And(index >= set(0), index < size[axis]));
          offset = offset + convert<std::int32_t>(index) * stride[axis];
        }
        hn::StoreU(hn::IfThenElse(narrow(inside), offset, hn::Set(DI(), kOutsideOffset)), DI(),
                   windows.offset + j);
        is_interior &= hn::AllTrue(D(), inside);
      }
      *interior = *edge = static_cast<std::int16_t>(i);
      interior += static_cast<int>(is_interior);
      edge += static_cast<int>(!is_interior);
    }
    windows.interior.end_at(interior);
    windows.edge.end_at(edge);
  }

  // The second pass's limits along one axis: of positions, and of first taps counted from `begin`.
  struct Padded {
    V last, low, high;
    hn::Vec<IndexTag<W>> begin, stride, last_interior, lead, last_near;
  };

  static HWY_INLINE void locate_rest(const RunCoordinates<Real, kDims> coordinates, bool with_scale,
                                     const Lattice& lattice, Windows<W>& windows,
                                     const VectorList& vectors) {
    const IndexTag<W> di;
    const Axis<Real>* axes = axes_of(lattice);
    const bool is_zeros = axes[0].padding == Padding::kZeros;
    const V margin = is_zeros ? set(kTaps) : set(kLead);
    // Folding can bring a cubic tap one pixel beyond its window.
    const int reach = kTaps == 4 && !is_zeros ? 1 : 0;
    Padded limits[kDims];
    for (int axis = 0; axis < kDims; ++axis) {
      const V last = set(axes[axis].size - 1);
      const int size = lattice.end[axis] - lattice.begin[axis];
      limits[axis] = {last,
                      hn::Neg(margin),
                      last + margin,
                      hn::Set(di, lattice.begin[axis]),
                      hn::Set(di, lattice.stride[axis]),
                      hn::Set(di, size - kTaps - (axis == 0 ? lattice.overread : 0)),
                      hn::Set(di, kTaps - 1 + reach),
                      hn::Set(di, size - 1 + reach)};
    }
    const int count = windows.count;
    for (const int i : vectors) {
      for (int j = i; j < i + kLanes<W>; j += kStep) {
        const auto values = coordinates.load_first(D(), j, count - j);
#pragma GCC unroll 3
        for (int axis = 0; axis < kDims; ++axis) {
          pad(values[axis], axes[axis], limits[axis], with_scale, axis, j, windows);
        }
      }
    }
    // In a loop of its own, because shorter chains of dependent steps overlap better.
    for (const int i : vectors) classify(limits, i, i + kLanes<W> <= count, windows);
  }

  // Writes `first`, the linear weights and, if asked, `scale`.
  static HWY_INLINE void pad(V coordinate, const Axis<Real>& axis, const Padded& limits,
                             bool with_scale, int index, int i, Windows<W>& windows) {
    V position = to_pixels(coordinate, axis);
    V scale = set(axis.scale);
    if (axis.padding == Padding::kReflection) {
      const V distance = hn::Abs(position - set(axis.mirror));
      const V forth = distance - hn::Trunc(distance / set(axis.period)) * set(axis.period);
      const V back = set(axis.period) - forth;
      const auto flipped = hn::Xor(forth > back, position < set(axis.mirror));
      const auto stays = hn::And(position > set(0), position < limits.last);
      const auto lost = hn::IsNaN(forth);
      scale = hn::IfThenZeroElse(lost, hn::IfThenElse(flipped, hn::Neg(scale), scale));
      position = hn::IfThenElse(stays, position, hn::Min(forth, back) + set(axis.mirror));
      position = hn::IfThenZeroElse(lost, position);
    }
    const V low = limits.low;
    const V high = limits.high;
    const auto above = position > low;
    if (with_scale) {
      store_as(hn::IfThenElseZero(hn::And(above, position < high), scale),
               windows.scale[index] + i);
    }
    position = hn::Min(hn::IfThenElse(above, position, low), high);
    store_as(split(position, index, i, windows) - set(kLead), windows.first[index] + i);
  }

  // Writes `offset`, and puts the vector on its list.
  static HWY_INLINE void classify(const Padded* limits, int i, bool is_full, Windows<W>& windows) {
    const IndexTag<W> d;
    auto offset = hn::Zero(d);
    auto crossing = hn::Zero(d);  // Negative where a tap is outside,
    auto leaving = hn::Zero(d);   // and where all of them are.
    for (int axis = 0; axis < kDims; ++axis) {
      const Padded& along = limits[axis];
      const auto first = hn::LoadU(d, windows.first[axis] + i) - along.begin;
      offset = offset + first * along.stride;
      crossing = crossing | first | (along.last_interior - first);
      leaving = leaving | (first + along.lead) | (along.last_near - first);
    }
    const auto crosses = crossing < hn::Zero(d);
    const auto leaves = leaving < hn::Zero(d);
    offset = hn::IfThenElse(crosses, hn::Set(d, kEdgeOffset), offset);
    hn::StoreU(hn::IfThenElse(leaves, hn::Set(d, kOutsideOffset), offset), d, windows.offset + i);
    const bool is_interior = is_full && hn::AllFalse(d, crosses);
    const bool is_outside = is_full && hn::AllTrue(d, leaves);
    windows.interior.push_back_if(is_interior, i);
    windows.outside.push_back_if(is_outside, i);
    windows.edge.push_back_if(is_interior == is_outside, i);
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

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
LocateKernel<W> locate_kernel(int taps, int dims, bool in_float64) {
  return FOVEAL_DISPATCH(pick_locate<W>)(taps, dims, in_float64);
}

template LocateKernel<float> locate_kernel(int, int, bool);
template LocateKernel<double> locate_kernel(int, int, bool);

}  // namespace foveal::sampling
#endif

// From coordinates to windows: sampling/axis.h on vectors.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/locate.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/coordinates-inl.h"
#include "sampling/cpu/kernels/placement-inl.h"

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
void expand_cubic(int axis, bool with_derivatives, Windows<W>& windows) {
  const int count = static_cast<int>(round_up(windows.count, kLanes<W>));
  const auto tabulate = [&](RunOf<W>* table, auto function) FOVEAL_LAMBDA {
    for (int i = 0; i < count; ++i) {
      W values[4];
      function(windows.weight[axis][1][i], values);
      for (int k = 0; k < 4; ++k) table[k][i] = values[k];
    }
  };
  if (with_derivatives)
    tabulate(windows.derivative[axis], [](W t, W* out) { tap_derivatives<4>(t, out); });
  tabulate(windows.weight[axis], [](W t, W* out) { tap_weights<4>(t, out); });
}

template <class Real, class W, int kTaps, int kDims>
class Locate {
 public:
  static void run(const Source& source, const Lattice& lattice, std::int64_t begin, int count,
                  Windows<W>& windows) {
    windows.count = count;
    if (source.sampler.padding != Padding::kZeros) {
      locate<true>(source, lattice, begin, windows);
    } else {
      const bool is_fixed = kHasFixedPoint && fits_fixed_point(source.sampler, lattice, kTaps);
      (is_fixed ? locate_in_fixed_point : locate<false>)(source, lattice, begin, windows);
      for (int axis = 0; axis < kDims && source.with_derivatives; ++axis) {
        std::fill_n(windows.scale[axis], round_up(count, kLanes<W>),
                    W(axes_of(lattice)[axis].scale));
      }
    }
    if constexpr (kTaps == 4) {
      for (int axis = 0; axis < kDims; ++axis) expand_cubic(axis, source.with_derivatives, windows);
    }
  }

 private:
  // A vector of windows takes one or two of positions.
  using D = hn::Rebind<Real, Tag<std::common_type_t<Real, W>>>;
  using V = hn::Vec<D>;
  using Index = hn::Vec<IndexTag<W>>;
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
  static HWY_NOINLINE void locate(const Source& source, const Lattice& lattice, std::int64_t begin,
                                  Windows<W>& windows) {
    const int count = windows.count;
    alignas(64) RunOf<Real> computed[kDims];
    const RunCoordinates<Real, kDims> coordinates(source, begin, count, computed);
    Axis<Real> axes[kDims];  // The stores cannot change this copy.
    for (int axis = 0; axis < kDims; ++axis) axes[axis] = axes_of(lattice)[axis];
    const bool normalized = source.sampler.normalized;
    const bool with_derivatives = source.with_derivatives;
    const auto first_taps = [&](std::ptrdiff_t i, bool is_full, Index* first) FOVEAL_LAMBDA {
      V positions[kDims][kParts];
      for (int part = 0; part < kParts; ++part) {
        const std::ptrdiff_t j = i + part * kStep;
        const auto values =
            is_full ? coordinates.load(D(), j) : coordinates.load_first(D(), j, count - j);
#pragma GCC unroll 3
        for (int axis = 0; axis < kDims; ++axis) {
          V position = values[axis];
          if (normalized) position = to_pixels<kDims>(position, axes[axis].scale, axes[0].origin);
          if constexpr (kPadded) {
            V scale;
            position = pad(position, axes[axis], kLead, scale);
            if (with_derivatives)
              hn::Store(convert<W>(scale), hn::Rebind<W, D>(), windows.scale[axis] + j);
          }
          positions[axis][part] = position;
        }
      }
#pragma GCC unroll 3
      for (int axis = 0; axis < kDims; ++axis)
        first[axis] = split(positions[axis], axis, i, windows);
    };
    place_run<kTaps, kDims>(lattice, windows, first_taps);
  }

  static constexpr bool kHasFixedPoint = kParts == 2 && kTaps > 1;

  static HWY_NOINLINE void locate_in_fixed_point(const Source& source, const Lattice& lattice,
                                                 std::int64_t begin, Windows<W>& windows) {
    if constexpr (kHasFixedPoint) {
      const Tag<float> d;
      const IndexTag<float> di;
      const Tag<std::uint32_t> du;
      const auto bias =
          hn::Set(di, static_cast<std::int32_t>(bits_as<std::int64_t>(kFixedPointBias) >> 32));
      alignas(simd::kDefaultVectorBytes) static constexpr double kLowerLanes[] = {0, 1, 4, 5};
      const auto row = [&](int at, int length, auto x, auto y, auto z) FOVEAL_LAMBDA {
        V per_column[kDims];
        V start[kDims];
        for (int axis = 0; axis < kDims; ++axis) {
          per_column[axis] = set(source.transform.m[axis][0]);
          start[axis] = set(at_row_start(source.transform, axis, kDims, double(y), double(z)));
        }
        V xs = hn::Load(D(), kLowerLanes) + set(x);
        for (std::ptrdiff_t i = at; i < at + length; i += kLanes<W>, xs = xs + set(kLanes<W>)) {
#pragma GCC unroll 3
          for (int axis = 0; axis < kDims; ++axis) {
            const auto fixed = [&](V column) FOVEAL_LAMBDA {
              return hn::BitCast(
                  d, hn::MulAdd(per_column[axis], column, start[axis]) + set(kFixedPointBias));
            };
            const auto [fraction, whole] = part_words(fixed(xs), fixed(xs + set(2)));
            const auto halved = hn::BitCast(di, hn::ShiftRight<1>(hn::BitCast(du, fraction)));
            store_taps(hn::BitCast(di, whole) - bias,
                       hn::ConvertTo(d, halved) * hn::Set(d, 0x1p-31F), axis, i, windows);
          }
        }
      };
      // The rows need not end with a vector, so the last one's spare lanes may go unwritten.
      for (int axis = 0; axis < kDims; ++axis)
        store_taps(hn::Zero(di), hn::Zero(d), axis, windows.count, windows);
      for_each_row(source, begin, windows.count, row);
      place_run<kTaps, kDims>(lattice, windows,
                              [&](std::ptrdiff_t i, bool /*is_full*/, Index* first) FOVEAL_LAMBDA {
                                for (int axis = 0; axis < kDims; ++axis)
                                  first[axis] = hn::Load(di, windows.first[axis] + i);
                              });
    }
  }

  static HWY_INLINE Index split(const V* positions, int axis, std::ptrdiff_t i,
                                Windows<W>& windows) {
    hn::Vec<hn::Rebind<std::int32_t, D>> pixels[kParts];
    hn::Vec<hn::Rebind<W, D>> fractions[kParts];
    for (int part = 0; part < kParts; ++part) {
      const V whole = kTaps == 1 ? hn::Round(positions[part]) : hn::Floor(positions[part]);
      pixels[part] = to_index(whole);
      fractions[part] = convert<W>(positions[part] - whole);
    }
    return store_taps(join(pixels), join(fractions), axis, i, windows);
  }

  // For positions a fraction past these pixels, stores the linear weights and the first taps.
  static HWY_INLINE Index store_taps(Index pixel, [[maybe_unused]] Vec<W> fraction, int axis,
                                     std::ptrdiff_t i, Windows<W>& windows) {
    const Tag<W> d;
    if constexpr (kTaps > 1) hn::StoreU(fraction, d, windows.weight[axis][1] + i);
    if constexpr (kTaps == 2) hn::StoreU(hn::Set(d, 1) - fraction, d, windows.weight[axis][0] + i);
    const Index first = pixel - hn::Set(IndexTag<W>(), kLead);
    hn::StoreU(first, IndexTag<W>(), windows.first[axis] + i);
    return first;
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

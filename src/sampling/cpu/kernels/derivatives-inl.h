// The derivatives of a blend by the position, whatever the lanes are.

#if defined(FOVEAL_SAMPLING_DERIVATIVES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_DERIVATIVES_INL_H_
#undef FOVEAL_SAMPLING_DERIVATIVES_INL_H_
#else
#define FOVEAL_SAMPLING_DERIVATIVES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// In all of these, load_row(y, z) gives one row of the window's taps, and entry(table) the lanes'
// values in one of the windows' tables. Taps are subtracted before they are weighted, which keeps a
// large mean from costing precision.
template <class W, int kTaps, int kDims>
class Derivatives {
 public:
  using V = Vec<W>;
  using Row = std::array<V, kTaps>;
  using Gradient = std::array<V, kDims>;

  template <class Entry, class LoadRow>
  static HWY_INLINE Gradient of(const Windows<W>& windows, const Entry& entry,
                                const LoadRow& load_row) {
    if constexpr (kTaps == 2) {
      return linear(windows, entry, load_row);
    } else {
      return cubic(windows, entry, load_row);
    }
  }

  static HWY_INLINE Gradient zero() {
    Gradient gradient;
    gradient.fill(hn::Zero(Tag<W>()));
    return gradient;
  }

  static HWY_INLINE void add(Gradient& sums, V factor, const Gradient& derivatives) {
    for (int axis = 0; axis < kDims; ++axis)
      sums[axis] = hn::MulAdd(factor, derivatives[axis], sums[axis]);
  }

 private:
  // Over a square of taps the blend is the polynomial one + x * X + y * Y + xy * X * Y.
  struct Square {
    V one, x, y, xy;
  };

  template <class Entry, class LoadRow>
  static HWY_INLINE Gradient linear(const Windows<W>& windows, const Entry& entry,
                                    const LoadRow& load_row) {
    const auto square = [&](int z) FOVEAL_LAMBDA {
      const Row upper = load_row(0, z);
      const Row lower = load_row(1, z);
      const V x = upper[1] - upper[0];
      return Square{upper[0], x, lower[0] - upper[0], lower[1] - lower[0] - x};
    };
    const V x = entry(windows.weight[0][1]);
    const V y = entry(windows.weight[1][1]);
    const Square near = square(0);
    if constexpr (kDims == 2) {
      return {hn::MulAdd(y, near.xy, near.x), hn::MulAdd(x, near.xy, near.y)};
    } else {
      const Square far = square(1);
      const Square step{far.one - near.one, far.x - near.x, far.y - near.y, far.xy - near.xy};
      const V z = entry(windows.weight[2][1]);
      const V xy = hn::MulAdd(z, step.xy, near.xy);
      return {hn::MulAdd(y, xy, hn::MulAdd(z, step.x, near.x)),
              hn::MulAdd(x, xy, hn::MulAdd(z, step.y, near.y)),
              hn::MulAdd(y, hn::MulAdd(x, step.xy, step.y), hn::MulAdd(x, step.x, step.one))};
    }
  }

  // The blend of the axes so far, and its derivative along each of them.
  struct Dual {
    V value;
    Gradient derivative;
  };

  // Blends part(0) to part(3) along kAxis.
  template <int kAxis, class Entry, class Part>
  static HWY_INLINE Dual combine(const Windows<W>& windows, const Entry& entry, const Part& part) {
    Dual parts[4];
    for_each_tap<4, (kAxis > 0)>([&](int k) FOVEAL_LAMBDA { parts[k] = part(k); });
    const auto blend = [&](const RunOf<W>* table, auto term) FOVEAL_LAMBDA {
      return weighted_sum<4>([&](int k) FOVEAL_LAMBDA { return entry(table[k]); }, term);
    };
    const auto value = [&](int k) FOVEAL_LAMBDA { return parts[k].value; };
    Dual result{};
    result.value = blend(windows.weight[kAxis], value);
    result.derivative[kAxis] = blend(windows.derivative[kAxis], value);
    for (int axis = 0; axis < kAxis; ++axis) {
      result.derivative[axis] = blend(
          windows.weight[kAxis], [&](int k) FOVEAL_LAMBDA { return parts[k].derivative[axis]; });
    }
    return result;
  }

  template <class Entry, class LoadRow>
  static HWY_INLINE Gradient cubic(const Windows<W>& windows, const Entry& entry,
                                   const LoadRow& load_row) {
    const Row first_row = load_row(0, 0);
    const auto slice = [&](int z) FOVEAL_LAMBDA {
      return combine<1>(windows, entry, [&](int y) FOVEAL_LAMBDA {
        const Row row = y == 0 && z == 0 ? first_row : load_row(y, z);
        return combine<0>(windows, entry, [&](int x) FOVEAL_LAMBDA {
          return Dual{row[x] - first_row[0], {}};
        });
      });
    };
    if constexpr (kDims == 2) {
      return slice(0).derivative;
    } else {
      return combine<2>(windows, entry, slice).derivative;
    }
  }
};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// What the locate kernels of every width share.

#if defined(FOVEAL_SAMPLING_POSITIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_POSITIONS_INL_H_
#undef FOVEAL_SAMPLING_POSITIONS_INL_H_
#else
#define FOVEAL_SAMPLING_POSITIONS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "sampling/cpu/kernels/kernels.h"
#include "sampling/cpu/kernels/lambda.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Calls body(i, length, x, y, z) for each part of the run, from its pixel i, that is in one row.
template <class Body>
HWY_INLINE void for_each_row(const Source& source, std::int64_t begin, int count,
                             const Body& body) {
  const std::int64_t row = begin / source.width;
  std::int64_t x = begin - row * source.width;
  std::int64_t z = source.sampler.dims == 2 ? 0 : row / source.height;
  std::int64_t y = row - z * source.height;
  for (int i = 0; i < count; x = 0) {
    const int length = static_cast<int>(std::min<std::int64_t>(count - i, source.width - x));
    body(i, length, x, y, z);
    i += length;
    if (++y == source.height) y = 0, ++z;
  }
}

// A double of this size has a number's whole part in its upper word and the fraction in its lower
// one. Parting the words is half the work of rounding and converting twice.
inline constexpr double kFixedPointBias = 0x1.8p20;

inline bool fits_fixed_point(const Sampler& sampler, const Lattice& lattice, int taps) {
  const Axis<double>* axes = lattice.axes;
  return sampler.source == CoordinateSource::kAffine && sampler.padding == Padding::kZeros &&
         taps > 1 && std::max({axes[0].size, axes[1].size, axes[2].size}) < (1 << 19) - taps;
}

// Axis::to_pixels, with the same bits on every target.
template <int kDims, class V, class Real>
HWY_INLINE V to_pixels(V coordinate, Real scale, Real origin) {
  const hn::DFromV<V> d;
  const V shifted = coordinate + hn::Set(d, 1);
  if constexpr (kDims == 3) {
    return shifted * hn::Set(d, scale) + hn::Set(d, origin);
  } else if constexpr (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64) {
    return hn::MulAdd(shifted, hn::Set(d, scale), hn::Set(d, origin));
  } else {
    Real lanes[hn::MaxLanes(hn::DFromV<V>())];
    hn::StoreU(shifted, d, lanes);
    for (Real& lane : lanes) {
      // A product of floats is exact in a double.
      lane = std::is_same_v<Real, float> ? static_cast<Real>(double{lane} * scale + origin)
                                         : std::fma(lane, scale, origin);
    }
    return hn::LoadU(d, lanes);
  }
}

// Border and reflection, for windows with `lead` taps before the position's pixel. `scale` gets the
// derivative by the coordinate.
template <class V>
HWY_INLINE V pad(V position, const Axis<hn::TFromV<V>>& axis, int lead, V& scale) {
  const hn::DFromV<V> d;
  const auto set = [d](auto value)
                       FOVEAL_LAMBDA { return hn::Set(d, static_cast<hn::TFromV<V>>(value)); };
  const V last = set(axis.size - 1);
  scale = set(axis.scale);
  if (axis.padding == Padding::kReflection) {  // As in reflect().
    position = (position - set(axis.origin)) + set(axis.origin);
  }
  const auto stays = hn::And(position > set(0), position < last);
  if (axis.padding == Padding::kReflection && !hn::AllTrue(d, stays)) {
    const V distance = hn::Abs(position - set(axis.mirror));
    const V forth = distance - hn::Trunc(distance / set(axis.period)) * set(axis.period);
    const V back = set(axis.period) - forth;
    const auto flipped = hn::Xor(forth > back, position < set(axis.mirror));
    const auto lost = hn::IsNaN(forth);
    scale = hn::IfThenZeroElse(lost, hn::IfThenElse(flipped, hn::Neg(scale), scale));
    position = hn::IfThenElse(stays, position, hn::Min(forth, back) + set(axis.mirror));
    position = hn::IfThenZeroElse(lost, position);
  }
  const V low = set(-lead);
  const V high = last + set(lead);
  const auto above = position > low;
  scale = hn::IfThenElseZero(hn::And(above, position < high), scale);
  return hn::Min(hn::IfThenElse(above, position, low), high);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

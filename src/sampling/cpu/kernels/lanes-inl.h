// What all the sampling kernels use.

#if defined(FOVEAL_SAMPLING_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_LANES_INL_H_
#undef FOVEAL_SAMPLING_LANES_INL_H_
#else
#define FOVEAL_SAMPLING_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/visit_dtype.h"
#include "sampling/cpu/kernels/kernels.h"
#include "sampling/cpu/kernels/lambda.h"
#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::from_float16_bits;
using simd::HWY_NAMESPACE::load_converted;
using simd::HWY_NAMESPACE::store_converted;
using simd::HWY_NAMESPACE::Stored;
using simd::HWY_NAMESPACE::to_stored;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int kLanes = HWY_LANES(T);  // GCC 13 refuses MaxLanes here.
// As many 32-bit integers as a vector holds of T.
template <class T>
using IndexTag = hn::Rebind<std::int32_t, Tag<T>>;

static_assert(kLanes<float> <= kMaxLanes, "RunOf and Transfer::fill_bytes hold whole vectors");

// Adds Windows::image_offsets, if there are any, to the offsets of the vector at this pixel.
template <class V>
HWY_INLINE V in_own_image(V offsets, const std::int32_t* image_offsets, std::ptrdiff_t pixel) {
  if (HWY_LIKELY(image_offsets == nullptr)) return offsets;
  return offsets + hn::LoadU(hn::DFromV<V>(), image_offsets + pixel);
}

// The first `count` lanes, which may be all of them. The others are 0.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_first(D d, const T* from, std::int64_t count) {
  if (HWY_LIKELY(count >= static_cast<int>(hn::Lanes(d)))) return load_converted(d, from);
  T lanes[kMaxLanes] = {};
  std::copy_n(from, count, lanes);
  return load_converted(d, lanes);
}

template <class D, class T>
HWY_INLINE void store_first(hn::Vec<D> value, D d, T* to, std::int64_t count,
                            std::int64_t stride = 1) {
  constexpr auto kCount = static_cast<std::int64_t>(hn::MaxLanes(D()));
  if (count >= kCount && stride == 1) return store_converted(value, d, to);
  T lanes[kCount];
  store_converted(value, d, lanes);
  count = std::min(count, kCount);
#pragma GCC unroll 1
  for (std::int64_t j = 0; j < count; ++j) to[j * stride] = lanes[j];
}

// The lower and the upper 32-bit words of 64-bit lanes. Each 16-byte block of a result has two from
// that block of `first`, and then two from that of `second`.
HWY_INLINE std::array<Vec<float>, 2> part_words(Vec<float> first, Vec<float> second) {
#if HWY_TARGET == HWY_AVX2
  // Highway has no ConcatEven within blocks.
  return {Vec<float>{_mm256_shuffle_ps(first.raw, second.raw, 0x88)},
          Vec<float>{_mm256_shuffle_ps(first.raw, second.raw, 0xDD)}};
#else
  return {hn::ConcatEven(Tag<float>(), second, first), hn::ConcatOdd(Tag<float>(), second, first)};
#endif
}

// Hides how an address was made. The compiler then indexes from it, where it would have kept a
// pointer for each lane and added to them all.
template <class T>
HWY_INLINE T* opaque(T* address) {
  asm("" : "+r"(address));
  return address;
}

// Calls body(k) for each tap along an axis. kRolled keeps the code of a cubic window small.
template <int kTaps, bool kRolled, class Body>
HWY_INLINE void for_each_tap(const Body& body) {
  if constexpr (kTaps == 4 && kRolled) {
#pragma GCC unroll 1
    for (int k = 0; k < 4; ++k) body(k);
  } else {
#pragma GCC unroll 4
    for (int k = 0; k < kTaps; ++k) body(k);
  }
}

// Adding a number to -0 gives just that number, even if it is a zero.
template <class D>
HWY_INLINE hn::Vec<D> empty_sum(D d) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(-0.0));
}

// Adds term k to a sum that began empty. Where k is known, the first costs one instruction less.
template <int kTaps, bool kRolled, class V>
HWY_INLINE void add_term(int k, V weight, V term, V& sum) {
  sum = k == 0 && !(kTaps == 4 && kRolled) ? weight * term : hn::MulAdd(weight, term, sum);
}

// The sum over k of weight(k) * term(k). Every kernel blends in this order, axis by axis from x
// outwards, so that a result does not depend on the layout.
template <int kTaps, bool kRolled = false, class Weight, class Term>
HWY_INLINE auto weighted_sum(const Weight& weight, const Term& term) {
  auto sum = empty_sum(hn::DFromV<decltype(weight(0))>());
  for_each_tap<kTaps, kRolled>(
      [&](int k) FOVEAL_LAMBDA { add_term<kTaps, kRolled>(k, weight(k), term(k), sum); });
  return sum;
}

// One pixel's weights in every lane.
template <class D, int kTaps, int kDims>
struct PixelWeights {
  hn::Vec<D> along[kDims][kTaps];

  HWY_INLINE PixelWeights(const Windows<hn::TFromD<D>>& windows, std::ptrdiff_t pixel) {
    for (int axis = 0; axis < kDims; ++axis) {
      for (int k = 0; k < kTaps; ++k) {
        along[axis][k] = hn::Set(D(), kTaps == 1 ? 1 : windows.weight[axis][k][pixel]);
      }
    }
  }
};

// What a tap outside the image contributes. Without weight it is 0, so that a fill of NaN does not
// spread to the edge pixels.
template <class V>
HWY_INLINE V outside_value(V weight, V fill) {
  return hn::IfThenZeroElse(weight == hn::Zero(hn::DFromV<V>()), fill);
}

// Returns Kernel<T, taps, dims>::run, with 2 or 4 taps.
template <class T, template <class, int, int> class Kernel>
auto pick_window(int taps, int dims) {
  if (taps == 2) return dims == 2 ? Kernel<T, 2, 2>::run : Kernel<T, 2, 3>::run;
  return dims == 2 ? Kernel<T, 4, 2>::run : Kernel<T, 4, 3>::run;
}

// The same for the element type that W blends.
template <class W, template <class, int, int> class Kernel>
TransferKernel<W> pick_blend(DType dtype, int taps, int dims) {
  const auto pick = [=]<class T>() -> TransferKernel<W> {
    return pick_window<T, Kernel>(taps, dims);
  };
  if constexpr (std::is_same_v<W, double>) {
    return visit_dtype<double>(dtype, pick);
  } else {
    return visit_dtype<float, Float16, BFloat16, std::uint8_t, std::int16_t, std::uint16_t>(dtype,
                                                                                            pick);
  }
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

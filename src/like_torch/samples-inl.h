// How torchvision stores and blends samples of uint8 or float.

#if defined(FOVEAL_LIKE_TORCH_SAMPLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_LIKE_TORCH_SAMPLES_INL_H
#undef FOVEAL_LIKE_TORCH_SAMPLES_INL_H
#else
#define FOVEAL_LIKE_TORCH_SAMPLES_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "like_torch/color.h"
#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::load_converted;

// uint8 is truncated, from below 256.
template <class D, class T>
HWY_INLINE void store_truncated(hn::Vec<D> value, D d, T* to) {
  if constexpr (std::is_integral_v<T>) {
    const hn::Rebind<T, D> bytes;
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(hn::RebindToSigned<D>(), value)), bytes, to);
  } else {
    hn::StoreU(value, d, to);
  }
}

// Between black and white. A NaN stays, and what is negative in uint8 is left to its store.
template <class T, class V>
HWY_INLINE V clamped(V value) {
  const hn::DFromV<V> d;
  if constexpr (std::is_integral_v<T>) {
    return hn::Min(value, hn::Set(d, 255.0F));
  } else {
    const V one = hn::Set(d, 1.0F);
    return hn::IfThenZeroElse(value < hn::Zero(d), hn::IfThenElse(value > one, one, value));
  }
}

// `factor` parts of a sample, and the rest of another.
struct Blend {
  Blend(double ratio, Transforms transforms)
      : factor(static_cast<float>(ratio)),
        rest(static_cast<float>(1 - ratio)),
        is_v2(transforms == Transforms::kV2) {}

  template <class V>
  HWY_INLINE V operator()(V sample, V other) const {
    const hn::DFromV<V> d;
    const V share = sample * hn::Set(d, factor);
    return is_v2 ? hn::MulAdd(other, hn::Set(d, rest), share) : share + other * hn::Set(d, rest);
  }

  float factor;
  float rest;
  bool is_v2;
};

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

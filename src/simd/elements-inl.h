// Loads and stores that convert between stored elements and float lanes. They agree with the scalar
// conversions on every target, which Highway's own for the 16-bit floats do not.

#if defined(FOVEAL_SIMD_ELEMENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SIMD_ELEMENTS_INL_H_
#undef FOVEAL_SIMD_ELEMENTS_INL_H_
#else
#define FOVEAL_SIMD_ELEMENTS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "core/half.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each lane of `bits` holds a float16 in its low half, and zeros above.
template <class D>
HWY_INLINE hn::Vec<D> from_float16_bits(D d, hn::Vec<hn::RebindToSigned<D>> bits) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const hn::Rebind<std::uint16_t, D> narrow;
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), hn::DemoteTo(narrow, bits)));
#else
  const hn::RebindToSigned<D> di;
  const auto magnitude = bits & hn::Set(di, 0x7FFF);
  const auto rebias = hn::Set(di, Float16::kRebias);
  const auto special = hn::IfThenElseZero(magnitude > hn::Set(di, 0x7BFF), rebias);
  const auto normal = hn::ShiftLeft<13>(magnitude) + rebias + special;
  const auto subnormal = hn::BitCast(di, hn::ConvertTo(d, magnitude) * hn::Set(d, 0x1p-24F));
  const auto sign = hn::ShiftLeft<16>(bits ^ magnitude);
  return hn::BitCast(d, hn::IfThenElse(magnitude < hn::Set(di, 0x400), subnormal, normal) | sign);
#endif
}

template <class D>
HWY_INLINE hn::Vec<hn::Rebind<std::uint16_t, D>> to_float16_bits([[maybe_unused]] D d,
                                                                 hn::Vec<D> value) {
  const hn::Rebind<std::uint16_t, D> narrow;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::BitCast(narrow, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value));
#else
  const hn::RebindToSigned<D> di;
  const auto magnitude = hn::BitCast(di, hn::Abs(value));
  const auto odd = hn::ShiftRight<13>(magnitude) & hn::Set(di, 1);
  auto bits = hn::ShiftRight<13>(magnitude - hn::Set(di, Float16::kRebias - 0xFFF) + odd);
  const auto half = hn::Set(d, 0.5F);
  const auto subnormal = hn::BitCast(di, hn::Abs(value) + half) - hn::BitCast(di, half);
  bits = hn::IfThenElse(magnitude < hn::Set(di, 0x38800000), subnormal, bits);
  bits = hn::Min(bits, hn::Set(di, 0x7C00));
  bits = hn::IfThenElse(magnitude > hn::Set(di, 0x7F800000), hn::Set(di, 0x7E00), bits);
  const auto sign = hn::ShiftRight<16>(hn::BitCast(di, value)) & hn::Set(di, 0x8000);
  return hn::DemoteTo(narrow, bits | sign);
#endif
}

template <class D>
HWY_INLINE hn::Vec<hn::Rebind<std::uint16_t, D>> to_bfloat16_bits(D /*d*/, hn::Vec<D> value) {
  const hn::RebindToUnsigned<D> du;
  const auto word = hn::BitCast(du, value);
  const auto rounded = word + hn::Set(du, 0x7FFF) + (hn::ShiftRight<16>(word) & hn::Set(du, 1));
  const auto nan = hn::RebindMask(du, hn::IsNaN(value));
  const auto bits = hn::ShiftRight<16>(hn::IfThenElse(nan, word | hn::Set(du, 0x400000), rounded));
  return hn::DemoteTo(hn::Rebind<std::uint16_t, D>(), hn::BitCast(hn::RebindToSigned<D>(), bits));
}

// T is the lanes' own type or, for float lanes, Float16, BFloat16 or an integer of 8 or 16 bits.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_converted(D d, const T* from) {
  const hn::RebindToSigned<D> di;
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(d, hn::PromoteTo(di, hn::LoadU(hn::Rebind<T, D>(), from)));
  } else {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    if constexpr (std::is_same_v<T, BFloat16>) {
      return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(di, bits)));
    } else if constexpr (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3) {
      return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
    } else {
      return from_float16_bits(d, hn::PromoteTo(di, bits));
    }
  }
}

// The type of the lanes that hold a T.
template <class T>
using Stored = std::conditional_t<std::is_arithmetic_v<T>, T, std::uint16_t>;

// Rounds to nearest, ties to even. Integers saturate, from up to 16 times their range.
template <class T, class D>
HWY_INLINE hn::Vec<hn::Rebind<Stored<T>, D>> to_stored([[maybe_unused]] D d, hn::Vec<D> value) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    // Floats of this size are whole numbers, so the addition does the rounding.
    const auto bias = hn::Set(d, 0x1.8p23F);
    const hn::RebindToSigned<D> di;
    return hn::DemoteTo(hn::Rebind<T, D>(), hn::BitCast(di, value + bias) - hn::BitCast(di, bias));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return to_bfloat16_bits(d, value);
  } else {
    return to_float16_bits(d, value);
  }
}

template <class D, class T>
HWY_INLINE void store_converted(hn::Vec<D> value, D d, T* to) {
  hn::StoreU(to_stored<T>(d, value), hn::Rebind<Stored<T>, D>(), reinterpret_cast<Stored<T>*>(to));
}

}  // namespace foveal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

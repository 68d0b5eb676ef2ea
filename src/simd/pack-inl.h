// From four vectors of 32-bit sums to one of bytes.

#if defined(FOVEAL_SIMD_PACK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SIMD_PACK_INL_H_
#undef FOVEAL_SIMD_PACK_INL_H_
#else
#define FOVEAL_SIMD_PACK_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace foveal::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::Vec<hn::ScalableTag<std::uint8_t>>;
using Words = hn::Vec<hn::ScalableTag<std::int16_t>>;
using Sums = hn::Vec<hn::ScalableTag<std::int32_t>>;

// Saturates, and packs each 16-byte block by itself, which undoes two rounds of InterleaveLower and
// InterleaveUpper.
HWY_INLINE Bytes pack_bytes(Sums a, Sums b, Sums c, Sums d) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_packus_epi16(_mm512_packs_epi32(a.raw, b.raw), _mm512_packs_epi32(c.raw, d.raw))};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
#elif HWY_TARGET == HWY_SSE4
  return {_mm_packus_epi16(_mm_packs_epi32(a.raw, b.raw), _mm_packs_epi32(c.raw, d.raw))};
#else
  const hn::Full128<std::int16_t> words;
  const hn::Full64<std::int16_t> four;
  const hn::Full64<std::uint8_t> eight;
  const Words low = hn::Combine(words, hn::DemoteTo(four, b), hn::DemoteTo(four, a));
  const Words high = hn::Combine(words, hn::DemoteTo(four, d), hn::DemoteTo(four, c));
  return hn::Combine(hn::Full128<std::uint8_t>(), hn::DemoteTo(eight, high),
                     hn::DemoteTo(eight, low));
#endif
}

}  // namespace foveal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Arithmetic on vectors of 16-bit words, in which all the stages work.

#if defined(FOVEAL_CODEC_JPEG_WORDS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_CODEC_JPEG_WORDS_INL_H_
#undef FOVEAL_CODEC_JPEG_WORDS_INL_H_
#else
#define FOVEAL_CODEC_JPEG_WORDS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<std::uint8_t> kBytes;
inline constexpr hn::ScalableTag<std::int16_t> kWords;
inline constexpr hn::ScalableTag<std::uint16_t> kUnsigned;
inline constexpr hn::ScalableTag<std::int32_t> kSums;
inline constexpr int kLanes = HWY_LANES(std::int16_t);
static_assert(kLanes <= 32);

using Bytes = hn::Vec<decltype(kBytes)>;
using Words = hn::Vec<decltype(kWords)>;
using Sums = hn::Vec<decltype(kSums)>;

HWY_INLINE Words splat(int value) { return hn::Set(kWords, static_cast<std::int16_t>(value)); }

template <int kBits>
HWY_INLINE Words shift_right_unsigned(Words words) {
  return hn::BitCast(kWords, hn::ShiftRight<kBits>(hn::BitCast(kUnsigned, words)));
}

// Half the lanes of two vectors, side by side.
template <bool kUpper, class V>
HWY_INLINE V pair_up(V a, V b) {
  return kUpper ? hn::InterleaveUpper(hn::DFromV<V>(), a, b) : hn::InterleaveLower(a, b);
}

HWY_INLINE Words repeat_pair(int first, int second) {
  return hn::BitCast(kWords, hn::Set(kSums, second * 65536 + (first & 0xFFFF)));
}

// Each pair's weighted sum.
HWY_INLINE Sums weigh(Words pairs, int first_weight, int second_weight) {
  Sums rest = hn::Zero(kSums);
  const Sums sums = hn::ReorderWidenMulAccumulate(
      kSums, pairs, repeat_pair(first_weight, second_weight), hn::Zero(kSums), rest);
  return hn::RearrangeToOddPlusEven(sums, rest);
}

// The same, added to `sums`.
HWY_INLINE Sums add_weighted(Sums sums, Words pairs, int first_weight, int second_weight) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_dpwssd_epi32(sums.raw, pairs.raw, repeat_pair(first_weight, second_weight).raw)};
#else
  return hn::Add(sums, weigh(pairs, first_weight, second_weight));
#endif
}

// Saturates, and puts the lanes back where pair_up found them.
HWY_INLINE Words narrow(Sums lower, Sums upper) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  return hn::ReorderDemote2To(kWords, lower, upper);
#else
  const hn::Half<decltype(kWords)> half;
  return hn::Combine(kWords, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

// Each 16-byte block gets a's lanes, and then b's.
HWY_INLINE Bytes clamp_to_bytes(Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_packus_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_packus_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_SSE4
  return {_mm_packus_epi16(a.raw, b.raw)};
#else
  const hn::Half<decltype(kBytes)> half;
  return hn::Combine(kBytes, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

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

// Each pair's weighted sum.
template <class V>
HWY_INLINE auto weigh(V pairs, int first_weight, int second_weight) {
  const hn::RepartitionToWide<hn::DFromV<V>> d;
  const auto weights = hn::Set(d, second_weight * 65536 + (first_weight & 0xFFFF));
  auto rest = hn::Zero(d);
  const auto sums = hn::ReorderWidenMulAccumulate(d, pairs, hn::BitCast(hn::DFromV<V>(), weights),
                                                  hn::Zero(d), rest);
  return hn::RearrangeToOddPlusEven(sums, rest);
}

// The same, added to `sums`.
template <class S, class V>
HWY_INLINE S add_weighted(S sums, V pairs, int first_weight, int second_weight) {
#if HWY_TARGET == HWY_AVX3
  const S weights = hn::Set(hn::DFromV<S>(), second_weight * 65536 + (first_weight & 0xFFFF));
  if constexpr (sizeof(S) == 64) {
    return {_mm512_dpwssd_epi32(sums.raw, pairs.raw, weights.raw)};
  } else {
    return {_mm256_dpwssd_epi32(sums.raw, pairs.raw, weights.raw)};
  }
#else
  return hn::Add(sums, weigh(pairs, first_weight, second_weight));
#endif
}

// Saturates, and puts the lanes back where pair_up found them.
template <class S>
HWY_INLINE auto narrow(S lower, S upper) {
  const hn::RepartitionToNarrow<hn::DFromV<S>> d;
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  return hn::ReorderDemote2To(d, lower, upper);
#else
  const hn::Half<decltype(d)> half;
  return hn::Combine(d, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

// Each 16-byte block gets a's lanes, and then b's.
template <class V>
HWY_INLINE auto clamp_to_bytes(V a, V b) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> d;
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  using Result = hn::Vec<decltype(d)>;
  if constexpr (sizeof(V) == 64) return Result{_mm512_packus_epi16(a.raw, b.raw)};
  if constexpr (sizeof(V) == 32) return Result{_mm256_packus_epi16(a.raw, b.raw)};
  if constexpr (sizeof(V) == 16) return Result{_mm_packus_epi16(a.raw, b.raw)};
#else
  const hn::Half<decltype(d)> half;
  return hn::Combine(d, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

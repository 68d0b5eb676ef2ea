// One vector of a pass's output: the sum over the taps of a vector of samples times a weight.

#if defined(FOVEAL_RESAMPLE_WEIGHTED_SUM_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_RESAMPLE_WEIGHTED_SUM_INL_H_
#undef FOVEAL_RESAMPLE_WEIGHTED_SUM_INL_H_
#else
#define FOVEAL_RESAMPLE_WEIGHTED_SUM_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "resample/blend.h"
#include "simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::resample::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::Bytes;
using simd::HWY_NAMESPACE::pack_bytes;
using simd::HWY_NAMESPACE::Sums;
using simd::HWY_NAMESPACE::Words;

namespace {

// The sums read tap k's samples at samples[k], where `samples` is an array of addresses or one of
// these two.
template <class T>
struct Strided {
  const T* first;
  std::int64_t step;

  HWY_INLINE const T* operator[](std::int64_t tap) const { return first + tap * step; }
};

template <class T, class Samples>
struct Shifted {
  const Samples& samples;
  std::int64_t shift;

  HWY_INLINE const T* operator[](std::int64_t tap) const { return samples[tap] + shift; }
};

// A tap count that is known only at run time.
constexpr int kAnyCount = -1;

template <int kTaps>
struct TapCount {
  std::int64_t given;

  HWY_INLINE std::int64_t count() const { return kTaps == kAnyCount ? given : kTaps; }

  // A few addresses are copied, so that the stores of a loop do not force them to be read again.
  template <class T>
  HWY_INLINE auto pin(const T* const* rows) const {
    if constexpr (kTaps <= 0) {
      return rows;
    } else {
      std::array<const T*, kTaps> pinned;
      std::copy_n(rows, kTaps, pinned.begin());
      return pinned;
    }
  }
};

// Products and sums are rounded apart, so that targets with and without FMA agree.
template <class T, int kTaps>
struct FloatSum : TapCount<kTaps> {
  const T* HWY_RESTRICT weights;

  HWY_INLINE auto operator()(const auto& samples) const {
    const hn::ScalableTag<T> d;
    if (this->count() == 0) return hn::Zero(d);
    auto sum = hn::Mul(hn::LoadU(d, samples[0]), hn::Set(d, weights[0]));
    for (std::int64_t tap = 1; tap < this->count(); ++tap) {
      sum = hn::Add(sum, hn::Mul(hn::LoadU(d, samples[tap]), hn::Set(d, weights[tap])));
    }
    return sum;
  }
};

// a[2i] * b[2i] + a[2i + 1] * b[2i + 1]
HWY_INLINE Sums dot_pairs(Words a, Words b) {
  const hn::ScalableTag<std::int32_t> d;
  Sums second = hn::Zero(d);
  const Sums first = hn::ReorderWidenMulAccumulate(d, a, b, hn::Zero(d), second);
  return hn::RearrangeToOddPlusEven(first, second);
}

HWY_INLINE Words broadcast_pair(const std::int16_t (&pair)[2]) {
  std::int32_t both = 0;
  std::memcpy(&both, pair, sizeof(both));
  return hn::BitCast(hn::ScalableTag<std::int16_t>(), hn::Set(hn::DFromV<Sums>(), both));
}

// The sums of a quarter of a vector's samples, with the high and with the low part of the weights.
template <WeightWidth kWidth>
struct SplitSum {
  Sums high;
  Sums low;

  template <bool kIsFirst>
  HWY_INLINE void add(Bytes pairs, Words high_weights, Words low_weights) {
    const Words samples = hn::BitCast(hn::DFromV<Words>(), pairs);
    const Sums high_part = dot_pairs(samples, high_weights);
    const Sums low_part = dot_pairs(samples, low_weights);
    high = kIsFirst ? high_part : hn::Add(high, high_part);
    low = kIsFirst ? low_part : hn::Add(low, low_part);
#if HWY_ARCH_X86
    // GCC would put off all eight additions to the end of the loop, and run out of registers.
    if constexpr (kWidth == WeightWidth::kFull) asm volatile("" : "+x"(high.raw), "+x"(low.raw));
#endif
  }

  HWY_INLINE Sums rounded(int narrow_bits) const {
    const hn::DFromV<Sums> d;
    if constexpr (kWidth == WeightWidth::kNarrow) {
      return hn::ShiftRightSame(high + hn::Set(d, 1 << (narrow_bits - 1)), narrow_bits);
    } else {
      constexpr int kBits = WeightPair::kHighBits;
      return hn::ShiftRight<kBits>(high + hn::ShiftRight<8>(low) + hn::Set(d, 1 << (kBits - 1)));
    }
  }
};

// Pillow's sum, two taps at a time. There is at least one tap.
template <WeightWidth kWidth, int kTaps>
struct FixedSum : TapCount<kTaps> {
  const WeightPair* HWY_RESTRICT weights;
  int bits;

  HWY_INLINE Bytes operator()(const auto& samples) const {
    const hn::ScalableTag<std::uint8_t> d;
    // A lone tap has a weight of one.
    if constexpr (kTaps == 1) {
      return hn::LoadU(d, samples[0]);
    } else {
      SplitSum<kWidth> sums[4];
      add<true>(sums, samples[0], samples[1], weights[0]);
      std::int64_t tap = 2;
      const WeightPair* pair = weights + 1;
      for (; tap + 1 < this->count(); tap += 2, ++pair) {
        add<false>(sums, samples[tap], samples[tap + 1], *pair);
      }
      if (tap < this->count()) add<false>(sums, samples[tap], samples[tap], *pair);
      return pack_bytes(sums[0].rounded(bits), sums[1].rounded(bits), sums[2].rounded(bits),
                        sums[3].rounded(bits));
    }
  }

  template <bool kIsFirst>
  static HWY_INLINE void add(SplitSum<kWidth> (&sums)[4], const std::uint8_t* first,
                             const std::uint8_t* second, const WeightPair& pair) {
    const hn::ScalableTag<std::uint8_t> d;
    const Words high = broadcast_pair(pair.high);
    const Words low = broadcast_pair(pair.low);
    const Bytes a = hn::LoadU(d, first);
    const Bytes b = hn::LoadU(d, second);
    const Bytes lower = hn::InterleaveLower(d, a, b);
    sums[0].template add<kIsFirst>(hn::InterleaveLower(d, lower, hn::Zero(d)), high, low);
    sums[1].template add<kIsFirst>(hn::InterleaveUpper(d, lower, hn::Zero(d)), high, low);
    const Bytes upper = hn::InterleaveUpper(d, a, b);
    sums[2].template add<kIsFirst>(hn::InterleaveLower(d, upper, hn::Zero(d)), high, low);
    sums[3].template add<kIsFirst>(hn::InterleaveUpper(d, upper, hn::Zero(d)), high, low);
  }
};

template <class T, WeightWidth kWidth, int kTaps>
HWY_INLINE auto weighted_sum(const Weights<T>& weights) {
  if constexpr (std::is_integral_v<T>) {
    return FixedSum<kWidth, kTaps>{{weights.count}, weights.values, weights.int16_bits};
  } else {
    return FloatSum<T, kTaps>{{weights.count}, weights.values};
  }
}

// Calls body(sum) with a sum whose loop over the taps is unrolled if they are few.
template <class T, WeightWidth kWidth, class Body>
HWY_INLINE void with_weighted_sum(const Weights<T>& weights, const Body& body) {
  if (weights.count == 2) return body(weighted_sum<T, kWidth, 2>(weights));
  if (weights.count == 3) return body(weighted_sum<T, kWidth, 3>(weights));
  if (weights.count == 4) return body(weighted_sum<T, kWidth, 4>(weights));
  if (weights.count == 1) return body(weighted_sum<T, kWidth, 1>(weights));
  body(weighted_sum<T, kWidth, kAnyCount>(weights));
}

// One sample of such a sum.
template <class T, WeightWidth kWidth, class Sample>
HWY_INLINE T scalar_sum(const Weights<T>& of, std::int64_t taps, const Sample& sample) {
  const WeightFor<T>* const weights = of.values;
  if constexpr (std::is_integral_v<T>) {
    std::int32_t sum = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const WeightPair& pair = weights[tap >> 1];
      const int half = static_cast<int>(tap & 1);
      sum += sample(tap) * (kWidth == WeightWidth::kFull ? pair[half] : pair.high[half]);
    }
    return to_pixel(kWidth == WeightWidth::kFull ? sum
                                                 : sum * (1 << (kWeightBits - of.int16_bits)));
  } else {
    if (taps == 0) return 0;
    T sum = sample(0) * weights[0];
    for (std::int64_t tap = 1; tap < taps; ++tap) sum += sample(tap) * weights[tap];
    return sum;
  }
}

}  // namespace
}  // namespace foveal::resample::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// What the kernels that blend the windows of wide.h share. It is empty on other targets.

#if defined(FOVEAL_SAMPLING_WIDE_BLEND_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_WIDE_BLEND_INL_H_
#undef FOVEAL_SAMPLING_WIDE_BLEND_INL_H_
#else
#define FOVEAL_SAMPLING_WIDE_BLEND_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "sampling/cpu/kernels/lambda.h"
#include "sampling/cpu/kernels/wide.h"
#include "simd/square-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kF32;
inline constexpr hn::ScalableTag<std::int32_t> kI32;
using Floats = hn::Vec<decltype(kF32)>;
using Pair = std::array<Floats, 2>;
using Kind = WideWindows::Kind;
using Vector = WideWindows::Vector;

HWY_INLINE Floats select(__mmask16 lanes, Floats yes, Floats no) {
  return {_mm512_mask_mov_ps(no.raw, lanes, yes.raw)};
}

// The processor holds few waiting instructions, so independent chains must be interleaved in the
// code. This keeps the compiler from putting them one after another again.
HWY_INLINE Floats in_order(Floats value) {
  __m512 raw = value.raw;
  asm volatile("" : "+v"(raw));
  return {raw};
}

// For each c below kCount, the weighted_sum of term(k, c).
template <int kCount, std::size_t kTaps>
HWY_INLINE std::array<Floats, kCount> weighted_sums(const std::array<Floats, kTaps>& weights,
                                                    const auto& term) {
  std::array<Floats, kCount> sums;
#pragma GCC unroll 4
  for (std::size_t k = 0; k < kTaps; ++k) {
    Floats terms[kCount];
#pragma GCC unroll 8
    for (int c = 0; c < kCount; ++c) terms[c] = term(k, c);
#pragma GCC unroll 8
    for (int c = 0; c < kCount; ++c) {
      sums[c] = in_order(kTaps == 1 ? terms[c]
                         : k == 0   ? weights[k] * terms[c]
                                    : hn::MulAdd(weights[k], terms[c], sums[c]));
    }
  }
  return sums;
}

// From the taps that were read, in a window that was moved inside, to the real ones.
HWY_INLINE Pair move_back(const std::uint16_t (&inside)[2], Pair read) {
  return {select(inside[0], select(inside[1], read[0], read[1]), hn::Zero(kF32)),
          select(inside[1], select(inside[0], read[1], read[0]), hn::Zero(kF32))};
}

// For the rows at `upper` and `lower`, the two words at row[offsets[j]] in lane j. Loads that merge
// into half a vector are faster than the hardware's gather.
template <class T>
HWY_INLINE std::array<Pair, 2> gather_pairs(const T* upper, const T* lower,
                                            const std::int32_t* offsets) {
  // Or GCC keeps an address or an offset for each lane.
  asm volatile("" : "+r"(upper), "+r"(lower), "+r"(offsets));
  hn::Vec256<double> quarters[2][4];
#pragma GCC unroll 4
  for (int quarter = 0; quarter < 4; ++quarter) {
    const std::int32_t* four = offsets + quarter / 2 * 2 + quarter % 2 * 8;
#pragma GCC unroll 2
    for (int y = 0; y < 2; ++y) {
      const auto load = [&](int j) FOVEAL_LAMBDA {
        double pair = 0;
        std::memcpy(&pair, (y == 0 ? upper : lower) + four[j], sizeof(pair));
        return _mm256_set1_pd(pair);
      };
      __m256d pairs = _mm256_blend_pd(_mm256_blend_pd(load(0), load(1), 2),
                                      _mm256_blend_pd(load(4), load(5), 8), 12);
      asm volatile("" : "+v"(pairs));
      quarters[y][quarter] = {pairs};
    }
  }
  const auto part = [](const hn::Vec256<double>* row) FOVEAL_LAMBDA {
    const hn::ScalableTag<double> d;
    const __m512 first = hn::BitCast(kF32, hn::Combine(d, row[1], row[0])).raw;
    const __m512 second = hn::BitCast(kF32, hn::Combine(d, row[3], row[2])).raw;
    return Pair{Floats{_mm512_maskz_shuffle_ps(0xFFFF, first, second, 0x88)},
                Floats{_mm512_maskz_shuffle_ps(0xFFFF, first, second, 0xDD)}};
  };
  return {part(quarters[0]), part(quarters[1])};
}

// The word at base[offsets[j]], in lane j.
template <class T>
HWY_INLINE Floats gather_words(const T* base, const std::int32_t* offsets) {
  asm volatile("" : "+r"(base), "+r"(offsets));
  const hn::Full256<float> half;
  const auto load = [&](int j) FOVEAL_LAMBDA {
    float word = 0;
    std::memcpy(&word, base + offsets[j], sizeof(word));
    return hn::Set(half, word);
  };
  const auto four = [&](int j) FOVEAL_LAMBDA {
    return _mm256_blend_ps(hn::OddEven(load(j + 1), load(j)).raw,
                           hn::OddEven(load(j + 3), load(j + 2)).raw, 0xCC);
  };
  const auto eight = [&](int j) FOVEAL_LAMBDA {
    return hn::Vec256<float>{_mm256_blend_ps(four(j), four(j + 4), 0xF0)};
  };
  return hn::Combine(kF32, eight(8), eight(0));
}

// Calls body(pixel, vector) for each vector of a run.
template <int kDims>
HWY_INLINE void for_each_vector(const WideWindows& windows, const auto& body) {
  const std::ptrdiff_t count = windows.count;
  const std::ptrdiff_t apart = windows.later_apart;
  const void* later = windows.later;
  const Vector* vector = windows.vectors;
  for (std::ptrdiff_t i = 0; i < count; i += kWideLanes) {
    for (int axis = 0; axis < kDims; ++axis) prefetch(later, axis * apart);
    later = address_past(later, windows.later_step);
    body(i, *vector++);
  }
}

// One lane would leave out many of the cache lines that a steep flow crosses.
template <class T>
HWY_INLINE void prefetch_windows(const T* base, const std::int32_t* offsets, std::ptrdiff_t ahead) {
  const void* later = address_past(base, ahead);
  asm("" : "+r"(later));
  for (int j = 0; j < kWideLanes; j += 4) prefetch(later, offsets[j] * std::ptrdiff_t{sizeof(T)});
}

// Writes whole vectors of a run to its planes.
class PlaneWriter {
 public:
  HWY_INLINE explicit PlaneWriter(const Transfer& transfer)
      : to_(static_cast<float*>(transfer.to)),
        stride_(transfer.run_channel_stride),
        ahead_(transfer.run_ahead),
        non_temporal_(transfer.non_temporal) {}

  HWY_INLINE void operator()(Floats values, std::int64_t c, std::ptrdiff_t i,
                             __mmask16 lanes) const {
    float* at = to_ + c * stride_ + i;
    if (non_temporal_ && lanes == 0xFFFF) return hn::Stream(values, kF32, at);
    prefetch<kSecondLevelCache>(at, ahead_);
    _mm512_mask_storeu_ps(at, lanes, values.raw);
  }

  // Transposes a vector's pixels into as many planes.
  HWY_INLINE void square(const Floats* pixels, std::ptrdiff_t i, __mmask16 lanes) const {
    Floats planes[kWideLanes];
    simd::HWY_NAMESPACE::transpose_square(pixels, planes);
    float* at = to_ + i;
    if (non_temporal_ && lanes == 0xFFFF) {
#pragma GCC unroll 16
      for (const Floats plane : planes) {
        hn::Stream(plane, kF32, at);
        asm("" : "+r"(at += stride_));
      }
    } else {
#pragma GCC unroll 16
      for (const Floats plane : planes) {
        prefetch<kSecondLevelCache>(at, ahead_);
        _mm512_mask_storeu_ps(at, lanes, plane.raw);
        asm("" : "+r"(at += stride_));
      }
    }
  }

 private:
  float* to_;
  std::ptrdiff_t stride_;
  std::ptrdiff_t ahead_;
  bool non_temporal_;
};

// Blends linear windows along the axes from kAxis up to kDims. They have kCount taps in all, and
// tap(k) is the kth, with the channels outermost and x innermost.
template <int kCount, int kDims, bool kIsEdge, int kAxis = 0>
HWY_INLINE auto blend_windows(const Vector& vector, const Floats* fractions, const auto& tap) {
  const Pair weights{hn::Set(kF32, 1) - fractions[kAxis], fractions[kAxis]};
  const auto sums = weighted_sums<kCount / 2>(weights, [&](int k, int pair) FOVEAL_LAMBDA {
    return kIsEdge ? move_back(vector.inside[kAxis], {tap(2 * pair), tap(2 * pair + 1)})[k]
                   : tap(2 * pair + k);
  });
  if constexpr (kAxis + 1 == kDims) {
    return sums;
  } else {
    return blend_windows<kCount / 2, kDims, kIsEdge, kAxis + 1>(
        vector, fractions, [&](int k) FOVEAL_LAMBDA { return sums[k]; });
  }
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif

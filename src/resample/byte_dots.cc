#include "resample/byte_dots.h"

#include <algorithm>
#include <array>
#include <bit>

#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/byte_dots.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/pack-inl.h"
#include "simd/shuffle-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::resample::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::Bytes;
using simd::HWY_NAMESPACE::pack_bytes;
using simd::HWY_NAMESPACE::Sums;

constexpr hn::ScalableTag<std::uint8_t> kU8;
constexpr hn::ScalableTag<std::int32_t> kI32;
constexpr std::int64_t kBytes = 64;

HWY_INLINE __mmask64 first_bytes(std::int64_t count) {
  return _bzhi_u64(~0ULL, std::clamp<std::int64_t>(count, 0, kBytes));
}

HWY_INLINE Bytes permute(Bytes from, Bytes order) {
  return {_mm512_maskz_permutexvar_epi8(~0ULL, order.raw, from.raw)};
}

// Four vectors of sums, which share their weights.
template <int kDigits>
struct Totals {
  Sums of[4];

  // Adds `steps` quads of taps. load(step, taps) gives those of the four vectors, and
  // weights(step, digit) a digit of their weights.
  HWY_INLINE void add(std::int64_t steps, const auto& load, const auto& weights) {
    std::int64_t first = 0;
    for (; first + 3 <= steps; first += 3) add_few<3>(first, load, weights);
    if (steps - first == 2) add_few<2>(first, load, weights);
    if (steps - first == 1) add_few<1>(first, load, weights);
  }

  // By Horner's rule, for as many taps as the registers hold.
  template <int kSteps>
  HWY_INLINE void add_few(std::int64_t first, const auto& load, const auto& weights) {
    Bytes taps[kSteps][4];
#pragma GCC unroll 3
    for (int step = 0; step < kSteps; ++step) load(first + step, taps[step]);
    Sums sums[4] = {};
#pragma GCC unroll 3
    for (int digit = kDigits - 1; digit >= 0; --digit) {
      for (Sums& sum : sums) sum = hn::ShiftLeft<8>(sum);
#pragma GCC unroll 3
      for (int step = 0; step < kSteps; ++step) {
        const Sums weight = weights(first + step, digit);
        for (int i = 0; i < 4; ++i)
          sums[i].raw = _mm512_dpbusd_epi32(sums[i].raw, taps[step][i].raw, weight.raw);
      }
    }
    for (int i = 0; i < 4; ++i) of[i] += sums[i];
  }

  HWY_INLINE Bytes packed(Sums bits) const {
    return pack_bytes(of[0] >> bits, of[1] >> bits, of[2] >> bits, of[3] >> bits);
  }
};

template <int kDigits>
HWY_FLATTEN void dot_rows(const DotTaps& taps, std::int64_t output, const std::uint8_t* const* rows,
                          std::uint8_t* HWY_RESTRICT out, std::int64_t length) {
  const std::int64_t last = taps.span(output).count - 1;
  const WeightQuad* const quads = taps.weights_of(output);
  const Sums bits = hn::Set(kI32, taps.fraction_bits);
  const Sums half = hn::Set(kI32, 1 << (taps.fraction_bits - 1));
  const auto blend = [&](std::int64_t steps) HWY_ATTR {
    for (std::int64_t x = 0; x < length; x += kBytes) {
      const __mmask64 inside = first_bytes(length - x);
      const auto load = [&](std::int64_t step, Bytes(&quad)[4]) HWY_ATTR {
        // Spare taps have no weight, and repeat the last row.
        for (int k = 0; k < 4; ++k)
          quad[k] = {_mm512_maskz_loadu_epi8(inside, rows[std::min(4 * step + k, last)] + x)};
        simd::HWY_NAMESPACE::interleave_blocks(kU8, quad);
      };
      Totals<kDigits> totals{{half, half, half, half}};
      totals.add(steps, load, [&](std::int64_t step, int digit) HWY_ATTR {
        return hn::Set(kI32, std::bit_cast<std::int32_t>(quads[step].digits[digit]));
      });
      _mm512_mask_storeu_epi8(out + x, inside, totals.packed(bits).raw);
    }
  };
  // With a known count, the weights and the rows' addresses stay in registers.
  if (last < 4) return blend(1);
  if (last < 8) return blend(2);
  blend(last / 4 + 1);
}

// Where packing leaves sample i of row r, at 16 * r + i.
template <int kParts>
constexpr std::array<std::uint8_t, kBytes> kRowOrder = [] {
  std::array<std::uint8_t, kBytes> order{};
  for (int row = 0; row < 4; ++row) {
    for (int i = 0; i < 16 / kParts; ++i) {
      order[16 * row + i] =
          static_cast<std::uint8_t>(kParts == 1 ? i / 4 * 16 + 4 * row + i % 4 : 16 * i + row);
    }
  }
  return order;
}();

// Lane r of each block is the sum of that block of vector r.
HWY_INLINE Sums add_parts(const Sums (&v)[4]) {
  const auto fold = [](Sums x, Sums y) HWY_ATTR {
    return hn::InterleaveLower(kI32, x, y) + hn::InterleaveUpper(kI32, x, y);
  };
  return fold(fold(v[0], v[2]), fold(v[1], v[3]));
}

// Four rows at a time, which share the weights and one vector of results.
template <int kDigits, int kWindow, int kParts>
HWY_FLATTEN void dot_columns(const ColumnDots& dots, const std::uint8_t* const* rows,
                             std::int64_t count, std::uint8_t* out, std::int64_t stride) {
  const Sums bits = hn::Set(kI32, dots.fraction_bits);
  const Sums half = hn::Set(kI32, (1 << (dots.fraction_bits - 1)) / kParts);
  const Bytes row_order = hn::LoadU(kU8, kRowOrder<kParts>.data());
  const std::int64_t step_bytes = dots.step_bytes;
  for (std::int64_t top = 0; top < count; top += 4) {
    // Spare rows repeat the last.
    const std::uint8_t* from[4];
    std::uint8_t* to[4];
    for (int row = 0; row < 4; ++row) {
      from[row] = rows[std::min(top + row, count - 1)];
      to[row] = out + std::min(top + row, count - 1) * stride;
    }
    const ColumnDots::Vector* vectors = dots.vectors.data();
    const auto blend = [&]<bool kIsInside>(const ColumnDots::Group& group) HWY_ATTR {
      const auto [input, output, samples, steps, is_inside] = group;
      const Bytes order{_mm512_load_si512(vectors)};
      const auto window = [&](int row, std::int64_t at) HWY_ATTR {
        return kIsInside
                   ? _mm512_loadu_si512(from[row] + at)
                   : _mm512_maskz_loadu_epi8(first_bytes(dots.input_bytes - at), from[row] + at);
      };
      const auto load = [&, start = input](std::int64_t step, Bytes(&taps)[4]) HWY_ATTR {
        const std::int64_t at = start + step * step_bytes;
        for (int row = 0; row < 4; ++row) {
          taps[row] = kWindow == kBytes ? permute({window(row, at)}, order)
                                        : Bytes{_mm512_permutex2var_epi8(window(row, at), order.raw,
                                                                         window(row, at + kBytes))};
        }
      };
      Totals<kDigits> totals{{half, half, half, half}};
      totals.add(steps, load, [&](std::int64_t step, int digit) HWY_ATTR {
        return Sums{_mm512_load_si512(vectors + 1 + step * kDigits + digit)};
      });
      vectors += 1 + steps * kDigits;
      if constexpr (kParts == 4) std::ranges::fill(totals.of, add_parts(totals.of));
      const __m512i results = permute(totals.packed(bits), row_order).raw;
      const __m128i blocks[] = {_mm512_maskz_extracti32x4_epi32(15, results, 0),
                                _mm512_maskz_extracti32x4_epi32(15, results, 1),
                                _mm512_maskz_extracti32x4_epi32(15, results, 2),
                                _mm512_maskz_extracti32x4_epi32(15, results, 3)};
      for (int row = 0; row < 4; ++row) {
        // Later groups overwrite the spare samples.
        _mm_mask_storeu_epi8(to[row] + output, kIsInside ? 0xFFFF : first_bytes(samples),
                             blocks[row]);
      }
    };
    for (const ColumnDots::Group& group : dots.groups) {
      HWY_LIKELY(group.is_inside) ? blend.template operator()<true>(group)
                                  : blend.template operator()<false>(group);
    }
  }
}

}  // namespace

template <int kDigits>
constexpr DotKernels kKernels = {dot_rows<kDigits>,
                                 {{dot_columns<kDigits, 64, 1>, dot_columns<kDigits, 128, 1>},
                                  {dot_columns<kDigits, 64, 4>, dot_columns<kDigits, 128, 4>}}};

}  // namespace foveal::resample::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace foveal::resample::HWY_NAMESPACE {
template <int kDigits>
constexpr DotKernels kKernels = {};
}  // namespace foveal::resample::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace foveal::resample {

DotKernels dot_kernels(WeightWidth width) {
  return width == WeightWidth::kFull ? FOVEAL_DISPATCH_AVX512(kKernels<3>)
                                     : FOVEAL_DISPATCH_AVX512(kKernels<2>);
}

}  // namespace foveal::resample
#endif

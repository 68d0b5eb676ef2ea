#include "codec/jpeg/idct.h"

#include <algorithm>
#include <array>

#include "codec/jpeg/reduced_idct.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/idct.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codec/jpeg/words-inl.h"
#include "simd/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

static_assert(kGroupMcus % kLanes == 0);

// libjpeg-turbo rounds only at the end of each pass, so its butterflies amount to this matrix. It
// has 13 fractional bits, and gives outputs 0 to 3. The others mirror them, with the odd inputs
// negated.
constexpr int kBasis[4][kBlockSide] = {{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
                                       {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
                                       {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
                                       {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363}};
constexpr int kColumnShift = Idct::kColumnShift;
constexpr int kRowShift = Idct::kRowShift;
// What the second pass needs on its first input to round, and to shift the level (A.3.1).
constexpr int kRowBias = ((1 << (kRowShift - 1)) + (128 << kRowShift)) / kBasis[0][0];
constexpr int kLeastSample = 128 - (1 << (Idct::kSampleBits - 1));
constexpr int kMostSample = kLeastSample + (1 << Idct::kSampleBits) - 1;

using Line = Words[kBlockSide];

// Half the lanes of one pass, of whose inputs only the first kInputs are not zero.
template <int kInputs, bool kHasBias, bool kUpper>
HWY_INLINE void transform_half(const Line& in, Sums bias, Sums (&out)[kBlockSide]) {
  const auto term = [&](int output, int a, int b) HWY_ATTR {
    return weigh(pair_up<kUpper>(in[a], in[b]), kBasis[output][a], kBasis[output][b]);
  };
  const auto add_term = [&](Sums sums, int output, int a, int b) HWY_ATTR {
    return add_weighted(sums, pair_up<kUpper>(in[a], in[b]), kBasis[output][a], kBasis[output][b]);
  };
  const auto first_term = [&](int output, int b) HWY_ATTR {
    return kHasBias ? add_term(bias, output, 0, b) : term(output, 0, b);
  };
  Sums even[4];
#pragma GCC unroll 4
  for (int i = 0; i < (kInputs == 8 ? 2 : 4); ++i) {
    if constexpr (kInputs == 8) {
      const Sums symmetric = first_term(i, 4);
      even[i] = hn::Add(symmetric, term(i, 2, 6));
      even[3 - i] = hn::Sub(symmetric, term(i, 2, 6));
    } else {
      even[i] = first_term(i, 2);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const Sums odd = kInputs == 8 ? add_term(term(i, 1, 3), i, 5, 7) : term(i, 1, 3);
    out[i] = hn::Add(even[i], odd);
    out[7 - i] = hn::Sub(even[i], odd);
  }
}

template <int kInputs, int kShift>
HWY_INLINE void transform(const Line& in, Sums bias, Line& out) {
  Sums lower[kBlockSide];
  Sums upper[kBlockSide];
  transform_half<kInputs, kShift == kColumnShift, false>(in, bias, lower);
  transform_half<kInputs, kShift == kColumnShift, true>(in, bias, upper);
#pragma GCC unroll 8
  for (int i = 0; i < kBlockSide; ++i) {
    out[i] = narrow(hn::ShiftRight<kShift>(lower[i]), hn::ShiftRight<kShift>(upper[i]));
  }
}

HWY_INLINE bool is_zero(Words a, Words b, Words c, Words d) {
  return hn::AllTrue(kWords, hn::Eq(hn::Or(hn::Or(a, b), hn::Or(c, d)), hn::Zero(kWords)));
}

template <int kInputs>
HWY_INLINE void transform_column(const std::array<Idct::Coefficient, kBlockSide>& column, Line& in,
                                 std::int16_t* lanes, Sums bias, Line& out) {
#pragma GCC unroll 8
  for (int v = 0; v < kInputs; ++v) {
    const auto quantizer = hn::Set(kSums, static_cast<std::int32_t>(column[v].quantizer));
    in[v] = hn::Mul(in[v], hn::BitCast(kWords, quantizer));
    hn::Store(hn::Zero(kWords), kWords, lanes + column[v].offset);
  }
  transform<kInputs, kColumnShift>(in, bias, out);
}

// Returns how many of the columns come before those that are zero.
HWY_INLINE int transform_columns(const Idct::Coefficients& coefficients, std::int16_t* lanes,
                                 Line (&columns)[kBlockSide]) {
  constexpr int kHalf = 1 << (kColumnShift - 1);
  Sums bias = hn::Set(kSums, kHalf + (kRowBias << kColumnShift));
  int used = 0;
  for (int u = 0; u < kBlockSide; ++u) {
    Line in;
#pragma GCC unroll 8
    for (int v = 0; v < kBlockSide; ++v)
      in[v] = hn::Load(kWords, lanes + coefficients[u][v].offset);
    if (!is_zero(in[4], in[5], in[6], in[7])) {
      transform_column<8>(coefficients[u], in, lanes, bias, columns[u]);
      used = u + 1;
    } else if (u == 0 || !is_zero(in[0], in[1], in[2], in[3])) {
      transform_column<4>(coefficients[u], in, lanes, bias, columns[u]);
      used = u + 1;
    } else {
#pragma GCC unroll 8
      for (int y = 0; y < kBlockSide; ++y) columns[u][y] = hn::Zero(kWords);
    }
    bias = hn::Set(kSums, kHalf);
  }
  return used;
}

#if HWY_TARGET == HWY_AVX3

// The indices that zip two vectors' lanes of type T: their lower halves, and then their upper ones.
template <class T>
alignas(64) constexpr auto kZipped = [] {
  std::array<T, 128 / sizeof(T)> lanes{};
  for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = i / 2 + i % 2 * lanes.size() / 2;
  return lanes;
}();

// From a vector for each x of two lines, to the lines.
HWY_INLINE void store_lines(const Line& first, const Line& second, std::uint8_t* samples,
                            std::int64_t stride) {
  __m512i pairs[2][4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const auto even = clamp_to_bytes(first[2 * i], second[2 * i]);
    const auto odd = clamp_to_bytes(first[2 * i + 1], second[2 * i + 1]);
    pairs[0][i] = pair_up<false>(even, odd).raw;
    pairs[1][i] = pair_up<true>(even, odd).raw;
  }
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    const auto& line = pairs[i / 4];
    const __m512i words = _mm512_load_si512(&kZipped<std::uint16_t>[i / 2 % 2 * 32]);
    const __m512i quads = _mm512_load_si512(&kZipped<std::uint32_t>[i % 2 * 16]);
    _mm512_storeu_si512(
        samples + i / 4 * stride + i % 4 * 64,
        _mm512_permutex2var_epi32(_mm512_permutex2var_epi16(line[0], words, line[1]), quads,
                                  _mm512_permutex2var_epi16(line[2], words, line[3])));
  }
}

#else

HWY_INLINE void store_lines(const Line& first, const Line& second, std::uint8_t* samples,
                            std::int64_t stride) {
  Bytes blocks[kBlockSide];
#pragma GCC unroll 8
  for (int x = 0; x < kBlockSide; ++x) blocks[x] = clamp_to_bytes(first[x], second[x]);
  simd::HWY_NAMESPACE::interleave_blocks(kBytes, blocks);
  const hn::Full128<std::uint8_t> d;
#pragma GCC unroll 8
  for (int i = 0; i < kBlockSide; ++i) {
    std::uint8_t* const to = samples + i / 4 * stride + i % 4 * 16;
#if HWY_TARGET == HWY_AVX2
    hn::StoreU(hn::LowerHalf(d, blocks[i]), d, to);
    hn::StoreU(hn::UpperHalf(d, blocks[i]), d, to + 64);
#else
    hn::StoreU(blocks[i], d, to);
#endif
  }
}

#endif

template <int kInputs>
HWY_INLINE void transform_rows(const Line (&columns)[kBlockSide], Words& least, Words& most,
                               std::uint8_t* samples, std::int64_t stride) {
  for (int y = 0; y < kBlockSide; y += 2) {
    Line lines[2];
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      Line in;
#pragma GCC unroll 8
      for (int u = 0; u < kBlockSide; ++u) in[u] = columns[u][y + i];
      transform<kInputs, kRowShift>(in, hn::Zero(kSums), lines[i]);
#pragma GCC unroll 8
      for (const Words words : lines[i]) {
        least = hn::Min(least, words);
        most = hn::Max(most, words);
      }
    }
    store_lines(lines[0], lines[1], samples + y * stride, stride);
  }
}

bool transform_blocks(const Idct::Coefficients& coefficients, std::int16_t* lanes, int count,
                      std::uint8_t* samples, std::int64_t stride) {
  Words least = hn::Zero(kWords);
  Words most = hn::Zero(kWords);
  for (int lane = 0; lane < count; lane += kLanes) {
    Line columns[kBlockSide];
    if (transform_columns(coefficients, lanes + lane, columns) > 4) {
      transform_rows<8>(columns, least, most, samples + lane * kBlockSide, stride);
    } else {
      transform_rows<4>(columns, least, most, samples + lane * kBlockSide, stride);
    }
  }
  return hn::AllFalse(kWords,
                      hn::Or(hn::Lt(least, splat(kLeastSample)), hn::Gt(most, splat(kMostSample))));
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

Idct::Idct(const QuantizationTable& table, int group_lanes, Raster::Block block) : block_(block) {
  // Figure A.6: the diagonals, down and up in turn.
  int k = 0;
  for (int diagonal = 0; diagonal < 2 * kBlockSide - 1; ++diagonal) {
    const int last = std::min(diagonal, kBlockSide - 1);
    for (int i = diagonal - last; i <= last; ++i, ++k) {
      const int u = diagonal % 2 == 0 ? i : diagonal - i;
      coefficients_[u][diagonal - u] = {static_cast<std::uint32_t>(k * group_lanes),
                                        table[k] * 0x10001U};
    }
  }
}

void Idct::operator()(std::int16_t* first_lane, int count, std::uint8_t* samples,
                      std::int64_t stride) const {
  const bool is_in_range =
      block_.height == kBlockSide
          ? FOVEAL_DISPATCH_AVX512(transform_blocks)(coefficients_, first_lane, count, samples,
                                                     stride)
          : transform_reduced(coefficients_, block_, first_lane, count, samples, stride);
  if (!is_in_range) throw Irregular{};
}

}  // namespace foveal::codec::jpeg
#endif

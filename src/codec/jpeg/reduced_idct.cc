#include "codec/jpeg/reduced_idct.h"

#include <algorithm>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/reduced_idct.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codec/jpeg/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

// An output is the mean of two or four of the full transform's, in which some inputs cancel. These
// are libjpeg-turbo's weights of inputs 1, 3, 5 and 7 for the first half of the outputs.
template <int kSide>
constexpr int kOddWeights[2][4] = {{20995, 7373, -4926, -4176}, {8697, -17799, 11893, -1730}};
template <>
constexpr int kOddWeights<2>[2][4] = {{29692, -10426, 6967, -5906}};

template <int kSide>
constexpr bool is_used(int input) {
  return input == 0 || input % kSide != 0;
}

using Line = Words[kBlockSide];

// `kShift` is that of the full transform's pass.
template <int kSide, int kShift, bool kUpper>
HWY_INLINE void transform_half(const Line& in, Sums (&out)[kSide]) {
  constexpr int kTotalShift = kShift + 4 / kSide;
  constexpr int kHalfMean = 32768 / kSide;
  const Sums mean = add_weighted(hn::Set(kSums, 1 << (kTotalShift - 1)),
                                 pair_up<kUpper>(in[0], in[0]), kHalfMean, kHalfMean);
#pragma GCC unroll 2
  for (int i = 0; i < kSide / 2; ++i) {
    const int* const weights = kOddWeights<kSide>[i];
    const int sign = 1 - 2 * i;
    Sums even = mean;
    if (kSide == 4)
      even = add_weighted(even, pair_up<kUpper>(in[2], in[6]), sign * 15137, sign * -6270);
    const Sums odd = add_weighted(weigh(pair_up<kUpper>(in[1], in[3]), weights[0], weights[1]),
                                  pair_up<kUpper>(in[5], in[7]), weights[2], weights[3]);
    out[i] = hn::ShiftRight<kTotalShift>(hn::Add(even, odd));
    out[kSide - 1 - i] = hn::ShiftRight<kTotalShift>(hn::Sub(even, odd));
  }
}

// Marks the lanes in which an output has more than kBits, with its sign.
template <int kSide, int kShift, int kBits>
HWY_INLINE void transform(const Line& in, Words (&out)[kSide], Words& overflow) {
  Sums lower[kSide];
  Sums upper[kSide];
  transform_half<kSide, kShift, false>(in, lower);
  transform_half<kSide, kShift, true>(in, upper);
#pragma GCC unroll 4
  for (int i = 0; i < kSide; ++i) {
    out[i] = narrow(lower[i], upper[i]);
    overflow =
        hn::Or(overflow, shift_right_unsigned<kBits>(hn::Add(out[i], splat(1 << (kBits - 1)))));
  }
}

template <int kSide>
HWY_INLINE void store_line(const Words (&line)[kSide], std::uint8_t* to) {
  const hn::Rebind<std::uint8_t, decltype(kWords)> d;
  const auto bytes = [&](int x) HWY_ATTR { return hn::DemoteTo(d, hn::Add(line[x], splat(128))); };
  if constexpr (kSide == 4) {
    hn::StoreInterleaved4(bytes(0), bytes(1), bytes(2), bytes(3), d, to);
  } else {
    hn::StoreInterleaved2(bytes(0), bytes(1), d, to);
  }
}

template <int kSide>
bool transform_blocks(const Idct::Coefficients& coefficients, std::int16_t* lanes, int count,
                      std::uint8_t* samples, std::int64_t stride) {
  Words overflow = splat(0);
  for (int lane = 0; lane < count; lane += kLanes) {
    Words columns[kBlockSide][kSide];
    for (int u = 0; u < kBlockSide; ++u) {
      Line in;
#pragma GCC unroll 8
      for (int v = 0; v < kBlockSide; ++v) {
        const auto [offset, quantizer] = coefficients[u][v];
        in[v] =
            hn::Mul(hn::Load(kWords, lanes + lane + offset), splat(static_cast<int>(quantizer)));
        hn::Store(splat(0), kWords, lanes + lane + offset);
      }
      if (is_used<kSide>(u)) transform<kSide, Idct::kColumnShift, 15>(in, columns[u], overflow);
    }
    for (int y = 0; y < kSide; ++y) {
      Line in;
#pragma GCC unroll 8
      for (int u = 0; u < kBlockSide; ++u) in[u] = is_used<kSide>(u) ? columns[u][y] : splat(0);
      Words line[kSide];
      transform<kSide, Idct::kRowShift, Idct::kSampleBits>(in, line, overflow);
      store_line(line, samples + y * stride + lane * kSide);
    }
  }
  return hn::AllTrue(kWords, hn::Eq(overflow, splat(0)));
}

// A block's mean is its DC coefficient over 8.
template <int kCopies>
bool take_means(const Idct::Coefficients& coefficients, std::int16_t* HWY_RESTRICT lanes, int count,
                std::uint8_t* HWY_RESTRICT samples, std::int64_t /*stride*/) {
  const int quantizer = static_cast<std::int16_t>(coefficients[0][0].quantizer);
  int overflow = 0;
  for (int lane = 0; lane < count; ++lane) {
    const int mean = (lanes[lane] * quantizer + 4) >> 3;
    overflow |= (mean + (1 << (Idct::kSampleBits - 1))) >> Idct::kSampleBits;
    for (int i = 0; i < kCopies; ++i) samples[lane * kCopies + i] = std::clamp(mean + 128, 0, 255);
  }
  for (int lane = 0; lane < count; lane += kLanes) {
    for (const auto& column : coefficients) {
      for (const auto& row : column) hn::Store(splat(0), kWords, lanes + lane + row.offset);
    }
  }
  return overflow == 0;
}

auto kernel_for(Raster::Block block) {
  if (block.height == 1) return block.width == 1 ? take_means<1> : take_means<2>;
  return block.height == 2 ? transform_blocks<2> : transform_blocks<4>;
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

bool transform_reduced(const Idct::Coefficients& coefficients, Raster::Block block,
                       std::int16_t* lanes, int count, std::uint8_t* samples, std::int64_t stride) {
  return FOVEAL_DISPATCH(kernel_for)(block)(coefficients, lanes, count, samples, stride);
}

}  // namespace foveal::codec::jpeg
#endif

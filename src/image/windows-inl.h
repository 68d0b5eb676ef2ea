// Reads a window of pixels for each lane, and interpolates within it.

#if defined(FOVEAL_IMAGE_WINDOWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_IMAGE_WINDOWS_INL_H_
#undef FOVEAL_IMAGE_WINDOWS_INL_H_
#else
#define FOVEAL_IMAGE_WINDOWS_INL_H_
#endif

#include <hwy/highway.h>

#include "image/vectors-inl.h"
#include "image/window_source.h"
#include "simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<double> kF64;
using F64 = hn::Vec<decltype(kF64)>;

inline constexpr int kPixelLanes = hn::MaxLanes(kI32);

// Where a vector of windows lies in a WindowSource.
struct Places {
  HWY_ALIGN std::int32_t row[kPixelLanes];
  HWY_ALIGN std::int32_t start[kPixelLanes];
  HWY_ALIGN std::int32_t shuffle[kPixelLanes];  // In bytes.
  // Whether they are neighbours along a row of four-byte pixels, as in shifts and shears along x.
  bool are_adjacent;

  HWY_INLINE void set(const WindowSource& source, I32 first_column, I32 first_row,
                      std::int32_t last_plain_column) {
    const I32 zero = hn::Zero(kI32);
    const I32 byte = hn::Max(first_column, zero) * hn::Set(kI32, source.image().step);
    const I32 edge = hn::Min(first_column, zero) +
                     hn::Max(first_column - hn::Set(kI32, last_plain_column), zero);
    hn::Store(first_row, kI32, row);
    hn::Store(hn::Min(byte, hn::Set(kI32, source.last_start())), kI32, start);
    hn::Store(hn::ShiftLeft<4>(edge), kI32, shuffle);
    const I32 adjacent = hn::Set(kI32, hn::GetLane(byte)) + hn::ShiftLeft<2>(hn::Iota(kI32, 0));
    const I32 misfit = (byte ^ adjacent) | (first_row ^ hn::Set(kI32, hn::GetLane(first_row)));
    are_adjacent = source.image().step == 4 && hn::AllTrue(kI32, (misfit | edge) == zero);
  }
};

// Block b of the result is from address(first + 4 b).
template <class D, class Address>
HWY_INLINE hn::Vec<D> load_blocks(D d, int first, const Address& address) {
  if constexpr (hn::MaxLanes(d) == WindowSource::kBlockBytes) {
    return hn::LoadU(d, address(first));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + hn::MaxLanes(half) / 4, address),
                       load_blocks(half, first, address));
  }
}

// An axis has 1, 2 or 4 taps. A lane of a tap is a pixel, and so is one of a result.
template <int kColumns, int kRows>
class Windows {
 public:
  HWY_INLINE Windows(const WindowSource& source, const Places& places) {
    const std::uint8_t* const* const rows = source.rows();
    if (places.are_adjacent) {
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kColumns; ++i) {
        const std::uint8_t* row = rows[places.row[0] + i / kColumns] + places.start[0];
        taps_[i / kColumns][i % kColumns] =
            hn::BitCast(kI32, hn::LoadU(kU8, row + i % kColumns * kMaxPixelBytes));
      }
      return;
    }
    I32 blocks[kRows][4];
#pragma GCC unroll 4
    for (int first = 0; first < 4; ++first) {
      const U8 shuffle =
          load_blocks(kU8, first, [&](int i) { return source.shuffles() + places.shuffle[i]; });
#pragma GCC unroll 4
      for (int y = 0; y < kRows; ++y) {
        const U8 bytes = load_blocks(
            kU8, first, [&](int i) { return (rows + y)[places.row[i]] + places.start[i]; });
        blocks[y][first] = hn::BitCast(kI32, hn::TableLookupBytes(bytes, shuffle));
      }
    }
#pragma GCC unroll 4
    for (int y = 0; y < kRows; ++y) transpose(blocks[y], taps_[y]);
  }

  struct Estimate {
    I32 pixels;
    I32 doubt;  // Not 0 where a sample may be a level above Pillow's.
  };

  // In float32. Truncation gives Pillow's level unless the sum is within its error of a whole one.
  HWY_INLINE Estimate estimate(F32 x_fraction, F32 y_fraction, int channels) const {
    if constexpr (kColumns * kRows == 1) return {taps_[0][0], hn::Zero(kI32)};
    // More than twice the most that the fractions, the weights and the sums can be off by.
    constexpr float kError = kColumns == 4 || kRows == 4 ? 0x1p-9F : 0x1p-11F;
    const Weights<kColumns> across(x_fraction);
    const Weights<kRows> down(y_fraction);
    I32 low[kMaxPixelBytes];
    I32 high[kMaxPixelBytes];
#pragma GCC unroll 4
    for (int c = 0; c < kMaxPixelBytes; ++c) {
      low[c] = high[c] = hn::Zero(kI32);
      if (c >= channels) continue;
      // A sample is converted where it lies in its pixel, unless that holds the sign.
      const int place = c == 3 ? 0 : 8 * c;
      F32 rows[kRows];
#pragma GCC unroll 4
      for (int y = 0; y < kRows; ++y) {
        F32 samples[kColumns];
#pragma GCC unroll 4
        for (int x = 0; x < kColumns; ++x) {
          const I32 pixels = c == 3 ? hn::ShiftRight<24>(taps_[y][x]) : taps_[y][x];
          samples[x] = hn::ConvertTo(kF32, pixels & hn::Set(kI32, 0xFF << place));
        }
        rows[y] = across.weigh(samples);
      }
      const F32 sum = down.weigh(rows);
      const F32 scale = hn::Set(kF32, 1.0F / static_cast<float>(1 << place));
      low[c] = truncate(hn::MulAdd(sum, scale, hn::Set(kF32, -kError)));
      high[c] = truncate(hn::MulAdd(sum, scale, hn::Set(kF32, kError)));
    }
    // Where a channel's taps are all equal, Pillow's sum is that level, which is the high one.
    I32 variation = hn::Zero(kI32);
#pragma GCC unroll 16
    for (int i = 1; i < kRows * kColumns; ++i) {
      variation |= taps_[i / kColumns][i % kColumns] ^ taps_[0][0];
    }
    const U8 pixels = to_pixels(high);
    const U8 doubt = hn::Min(pixels ^ to_pixels(low), hn::BitCast(kU8, variation));
    return {hn::BitCast(kI32, pixels), hn::BitCast(kI32, doubt)};
  }

  // Pillow's own operations in float64, in its order. Each half of the lanes has its fractions.
  HWY_INLINE I32 interpolate(const F64 (&x_fractions)[2], const F64 (&y_fractions)[2],
                             int channels) const {
    if constexpr (kColumns * kRows == 1) return taps_[0][0];
    const hn::Half<decltype(kI32)> half;
    I32 pixels = hn::Zero(kI32);
    for (int c = channels - 1; c >= 0; --c) {
      F64 rows[2][kRows];
      for (int y = 0; y < kRows; ++y) {
        F64 samples[2][kColumns];
#pragma GCC unroll 4
        for (int x = 0; x < kColumns; ++x) {
          const I32 levels = hn::ShiftRightSame(taps_[y][x], 8 * c) & hn::Set(kI32, 0xFF);
          samples[0][x] = hn::PromoteTo(kF64, hn::LowerHalf(half, levels));
          samples[1][x] = hn::PromoteTo(kF64, hn::UpperHalf(half, levels));
        }
        rows[0][y] = as_pillow(samples[0], x_fractions[0]);
        rows[1][y] = as_pillow(samples[1], x_fractions[1]);
      }
      const I32 levels = hn::Combine(kI32, hn::DemoteTo(half, as_pillow(rows[1], y_fractions[1])),
                                     hn::DemoteTo(half, as_pillow(rows[0], y_fractions[0])));
      pixels =
          hn::ShiftLeft<8>(pixels) | hn::Min(hn::Max(levels, hn::Zero(kI32)), hn::Set(kI32, 255));
    }
    return pixels;
  }

 private:
  template <int kTaps>
  class Weights {
   public:
    HWY_INLINE explicit Weights(F32 fraction) {
      const F32 rest = hn::Set(kF32, 1) - fraction;
      if constexpr (kTaps == 2) {
        weights_[0] = rest;
        weights_[1] = fraction;
      } else if constexpr (kTaps == 4) {
        const F32 dip = hn::Neg(fraction * rest);
        weights_[0] = dip * rest;
        weights_[3] = dip * fraction;
        weights_[1] = rest - weights_[0];
        weights_[2] = fraction - weights_[3];
      }
    }

    HWY_INLINE F32 weigh(const F32 (&values)[kTaps]) const {
      if constexpr (kTaps == 1) return values[0];
      F32 sum = values[0] * weights_[0];
#pragma GCC unroll 4
      for (int i = 1; i < kTaps; ++i) sum = hn::MulAdd(values[i], weights_[i], sum);
      return sum;
    }

   private:
    F32 weights_[kTaps];
  };

  template <int kTaps>
  static HWY_INLINE F64 as_pillow(const F64 (&values)[kTaps], F64 fraction) {
    if constexpr (kTaps == 1) {
      return values[0];
    } else if constexpr (kTaps == 2) {
      return values[0] + (values[1] - values[0]) * fraction;
    } else {
      const F64 rise = values[1] - values[0];
      const F64 cubic = rise - values[2] + values[3];
      const F64 square = hn::NegMulAdd(hn::Set(kF64, 2), rise, values[2]) - values[3];
      return values[1] +
             fraction * ((values[2] - values[0]) + fraction * (square + fraction * cubic));
    }
  }

  // From a window in each block to a window in each lane.
  static HWY_INLINE void transpose(const I32 (&blocks)[4], I32 (&taps)[kColumns]) {
    const hn::Repartition<std::int64_t, decltype(kI32)> wide;
#pragma GCC unroll 4
    for (int x = 0; x < kColumns; ++x) {
      const auto pair = [&](int i) HWY_ATTR {
        return hn::BitCast(wide, x < 2 ? hn::InterleaveLower(kI32, blocks[i], blocks[i + 1])
                                       : hn::InterleaveUpper(kI32, blocks[i], blocks[i + 1]));
      };
      taps[x] = hn::BitCast(kI32, x % 2 == 0 ? hn::InterleaveLower(wide, pair(0), pair(2))
                                             : hn::InterleaveUpper(wide, pair(0), pair(2)));
    }
  }

  static HWY_INLINE U8 to_pixels(const I32 (&channels)[kMaxPixelBytes]) {
    alignas(16) static constexpr std::uint8_t kOrder[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                          2, 6, 10, 14, 3, 7, 11, 15};
    return hn::TableLookupBytes(
        simd::HWY_NAMESPACE::pack_bytes(channels[0], channels[1], channels[2], channels[3]),
        hn::LoadDup128(kU8, kOrder));
  }

  I32 taps_[kRows][kColumns];
};

}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

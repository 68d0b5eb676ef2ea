#include "image/transform.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

// Pillow interpolates in float64 and truncates, so a flat region or a whole shift lands on the very
// edge between two levels. Only its own operations, in its order, give the same one.
HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kF64;
constexpr hn::ScalableTag<std::int64_t> kI64;
constexpr hn::ScalableTag<std::uint64_t> kU64;
using F64 = hn::Vec<decltype(kF64)>;
using U64 = hn::Vec<decltype(kU64)>;

constexpr int kLanes = hn::MaxLanes(kF64);
// A row is made in runs of pixels, each in three steps: locate, gather and interpolate.
constexpr int kRun = 64;

// A float64 with this added holds a small whole number in its low bits.
constexpr double kBias = 0x1p52;

struct Windows {
  // In place of an offset.
  static constexpr std::int64_t kOutside = -1;
  static constexpr std::int64_t kAtEdge = -2;

  HWY_ALIGN std::int64_t offset[kRun];  // Of the first tap, in bytes.
  HWY_ALIGN double column[kRun];
  HWY_ALIGN double row[kRun];
  HWY_ALIGN double x_fraction[kRun];
  HWY_ALIGN double y_fraction[kRun];
};

// Along one axis, from taps with kBias added.
template <int kTaps>
HWY_INLINE F64 interpolate(const F64 (&taps)[kTaps], F64 at_zero, F64 fraction) {
  if constexpr (kTaps == 1) {
    return at_zero;
  } else if constexpr (kTaps == 2) {
    return at_zero + (taps[1] - taps[0]) * fraction;
  } else {
    // Sums of whole numbers are exact in any order.
    const F64 rise = taps[1] - taps[0];
    const F64 cubic = rise + (taps[3] - taps[2]);
    const F64 inner = fraction * cubic - (cubic + rise);
    return at_zero + fraction * ((taps[2] - taps[0]) + fraction * inner);
  }
}

// The same for values that are not whole.
template <int kTaps>
HWY_INLINE F64 interpolate(const F64 (&values)[kTaps], F64 fraction) {
  if constexpr (kTaps < 4) {
    return interpolate(values, values[0], fraction);
  } else {
    const F64 rise = values[1] - values[0];
    const F64 cubic = rise - values[2] + values[3];
    const F64 square = hn::NegMulAdd(hn::Set(kF64, 2), rise, values[2]) - values[3];
    return values[1] +
           fraction * ((values[2] - values[0]) + fraction * (square + fraction * cubic));
  }
}

// An axis has one tap if every position along it is a pixel's centre, as in shears and shifts.
template <int kColumns, int kRows>
class Sampler {
 public:
  Sampler(const Pixels& source, const Transform& transform)
      : source_(source), transform_(transform) {}

  void sample(std::int64_t y, std::int64_t x, int count, std::uint8_t* to) {
    HWY_ALIGN std::uint32_t words[kRun];
    locate(y, x, count);
    gather(count);
    combine(count, words);
    if (source_.step == 4) {
      std::memcpy(to, words, 4 * count);
    } else if (source_.step == 1) {
      std::copy_n(words, count, to);
    } else {
      for (int i = 0; i < count; ++i) std::memcpy(to + 3 * i, words + i, 3);
    }
  }

 private:
  // A lane holds two neighbouring pixels as the source does.
  static constexpr int kPairs = (kColumns + 1) / 2;

  HWY_INLINE void locate(std::int64_t y, std::int64_t x, int count) {
    const auto set = [](auto value) HWY_ATTR { return hn::Set(kF64, static_cast<double>(value)); };
    const auto [a, b, c, d, e, f, g, h] = transform_.coefficients;
    const bool is_perspective = transform_.is_perspective;
    const Pixels source = source_;
    const double down = static_cast<double>(y) + 0.5;
    // The last offset from which whole lanes can be read.
    const std::int64_t last = (source.height - kRows) * source.row_stride + source.row_bytes() -
                              2 * (kPairs - 1) * source.step - 8;
    const F64 zero = hn::Zero(kF64);
    F64 across = hn::Iota(kF64, 0) + set(static_cast<double>(x) + 0.5);
    for (int i = 0; i < count; i += kLanes, across += set(kLanes)) {
      F64 u = set(a) * across + set(b * down) + set(c);
      F64 v = set(d) * across + set(e * down) + set(f);
      if (is_perspective) {
        const F64 divisor = set(g) * across + set(h * down) + set(1);
        u /= divisor;
        v /= divisor;
      }
      const auto inside = hn::And(hn::And(u >= zero, u < set(source.width)),
                                  hn::And(v >= zero, v < set(source.height)));
      u -= set(0.5);
      v -= set(0.5);
      F64 column = hn::Floor(u);
      F64 row = hn::Floor(v);
      hn::Store(u - column, kF64, windows_.x_fraction + i);
      hn::Store(v - row, kF64, windows_.y_fraction + i);
      if constexpr (kColumns == 4) column -= set(1);
      if constexpr (kRows == 4) row -= set(1);
      hn::Store(column, kF64, windows_.column + i);
      hn::Store(row, kF64, windows_.row + i);

      const F64 offset = hn::MulAdd(row, set(source.row_stride), column * set(source.step));
      const auto is_interior = hn::And(
          hn::And(hn::Min(column, row) >= zero, offset <= set(last)),
          hn::And(column <= set(source.width - kColumns), row <= set(source.height - kRows)));
      const F64 code =
          hn::IfThenElse(inside, hn::IfThenElse(is_interior, offset, set(Windows::kAtEdge)),
                         set(Windows::kOutside));
      const F64 bias = set(1.5 * kBias);
      hn::Store(hn::BitCast(kI64, code + bias) - hn::BitCast(kI64, bias), kI64,
                windows_.offset + i);
    }
  }

  HWY_INLINE void gather(int count) {
    const Pixels source = source_;
    for (int i = 0; i < count; ++i) {
      const std::int64_t offset = windows_.offset[i];
      if (HWY_LIKELY(offset >= 0)) {
        for (int y = 0; y < kRows; ++y) {
          for (int pair = 0; pair < kPairs; ++pair) {
            std::memcpy(&pairs_[y][pair][i], source.row(y) + 2 * pair * source.step + offset, 8);
          }
        }
      } else if (offset == Windows::kAtEdge) {
        gather_at_edge(i);
      }
    }
  }

  HWY_NOINLINE void gather_at_edge(int i) {
    const auto column = static_cast<std::int64_t>(windows_.column[i]);
    const auto first_row = static_cast<std::int64_t>(windows_.row[i]);
    const int step = source_.step;
    for (int y = 0; y < kRows; ++y) {
      const std::uint8_t* row =
          source_.row(std::clamp<std::int64_t>(first_row + y, 0, source_.height - 1));
      const auto pixel = [&](int x) {
        const std::uint8_t* at =
            row + std::clamp<std::int64_t>(column + x, 0, source_.width - 1) * step;
        std::uint32_t word = at[0];
        if (step == 3) std::memcpy(&word, at, 3);
        if (step == 4) std::memcpy(&word, at, 4);
        return std::uint64_t{word};
      };
      for (int pair = 0; pair < kPairs; ++pair) {
        pairs_[y][pair][i] = pixel(2 * pair) | pixel(2 * pair + 1) << 8 * step;
      }
    }
  }

  // A shuffle that moves one of each lane's bytes to its lowest place and clears the others.
  static HWY_INLINE U64 picker(int byte) {
    alignas(16) static constexpr std::uint64_t kFirst[] = {0x8080808080808000, 0x8080808080808008};
    return hn::LoadDup128(kU64, kFirst) + hn::Set(kU64, byte);
  }

  // The lowest byte of each lane is the sample.
  HWY_INLINE U64 sample_channel(int i, const U64 (&pickers)[2]) const {
    const F64 bias = hn::Set(kF64, kBias);
    F64 rows[kRows];
#pragma GCC unroll 4
    for (int y = 0; y < kRows; ++y) {
      F64 taps[kColumns];
#pragma GCC unroll 4
      for (int x = 0; x < kColumns; ++x) {
        const U64 pair = hn::Load(kU64, &pairs_[y][x / 2][i]);
        taps[x] = hn::Or(hn::BitCast(kF64, hn::TableLookupBytesOr0(pair, pickers[x % 2])), bias);
      }
      rows[y] = interpolate(taps, taps[kColumns == 4 ? 1 : 0] - bias,
                            hn::Load(kF64, windows_.x_fraction + i));
    }
    F64 value = interpolate(rows, hn::Load(kF64, windows_.y_fraction + i));
    if constexpr (kColumns == 4 || kRows == 4) {
      value = hn::Min(hn::Max(value, hn::Zero(kF64)), hn::Set(kF64, 255));
    }
    return hn::BitCast(kU64, hn::Floor(value) + bias);
  }

  HWY_INLINE void combine(int count, std::uint32_t* words) const {
    const int channels = source_.channels;
    U64 pickers[kMaxPixelBytes][2];
    for (int c = 0; c < channels; ++c) {
      pickers[c][0] = picker(c);
      pickers[c][1] = picker(c + source_.step);
    }
    const U64 fill = hn::Set(kU64, std::bit_cast<std::uint32_t>(transform_.fill));
    const U64 spare = hn::AndNot(hn::Set(kU64, (std::uint64_t{1} << 8 * channels) - 1), fill);
    const hn::Rebind<std::uint32_t, decltype(kU64)> narrow;
    for (int i = 0; i < count; i += kLanes) {
      const auto outside = hn::RebindMask(
          kU64, hn::Load(kI64, windows_.offset + i) == hn::Set(kI64, Windows::kOutside));
      U64 pixels = hn::Zero(kU64);
      if constexpr (kColumns * kRows == 1) {
        pixels = hn::Load(kU64, &pairs_[0][0][i]) &
                 hn::Set(kU64, (std::uint64_t{1} << 8 * channels) - 1);
      } else if (!hn::AllTrue(kU64, outside)) {
        for (int c = channels - 1; c >= 0; --c) {
          pixels = hn::ShiftLeft<8>(pixels) | sample_channel(i, pickers[c]);
        }
      }
      hn::Store(hn::TruncateTo(narrow, hn::IfThenElse(outside, fill, pixels | spare)), narrow,
                words + i);
    }
  }

  Pixels source_;
  Transform transform_;
  Windows windows_;
  HWY_ALIGN std::uint64_t pairs_[kRows][kPairs][kRun] = {};
};

template <int kColumns, int kRows>
void transform_rows(const Pixels& from, const Transform& transform, const MutablePixels& to,
                    std::int64_t begin, std::int64_t end) {
  Sampler<kColumns, kRows> sampler(from, transform);
  // A few rows at a time, which read nearly the same part of the source even when it is turned.
  constexpr std::int64_t kBand = 16;
  for (std::int64_t top = begin; top < end; top += kBand) {
    for (std::int64_t x = 0; x < to.width; x += kRun) {
      const int count = static_cast<int>(std::min<std::int64_t>(kRun, to.width - x));
      for (std::int64_t y = top; y < std::min(top + kBand, end); ++y) {
        sampler.sample(y, x, count, to.row(y) + x * to.step);
      }
    }
  }
}

auto choose_kernel(int columns, int rows) {
  if (columns == 1 && rows == 1) return transform_rows<1, 1>;
  if (columns == 1) return rows == 2 ? transform_rows<1, 2> : transform_rows<1, 4>;
  if (rows == 1) return columns == 2 ? transform_rows<2, 1> : transform_rows<4, 1>;
  return rows == 2 ? transform_rows<2, 2> : transform_rows<4, 4>;
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {
namespace {

// Whether a x + b y + c is a pixel's centre wherever (x, y) is, with no rounding on the way.
bool keeps_centres(double a, double b, double c) {
  const auto is_whole = [](double value) {
    return std::abs(value) < 0x1p18 && value == std::floor(value);
  };
  return is_whole(a) && is_whole(b) && is_whole(2 * c) && is_whole((a + b - 1) / 2 + c);
}

// For the nearest pixel, Pillow steps through an affine map by addition.
struct Walk {
  double x, x_per_column, x_per_row;
  double y, y_per_column, y_per_row;
};

Walk affine_walk(const Transform& transform, std::int64_t height, std::int64_t width) {
  const auto [a, b, c, d, e, f, g, h] = transform.coefficients;
  bool is_fixed_point = b != 0 || d != 0;
  for (const double x : {0.0, static_cast<double>(width)}) {
    for (const double y : {0.0, static_cast<double>(height)}) {
      is_fixed_point &=
          std::abs(x * a + y * b + c) < 0x1p15 && std::abs(x * d + y * e + f) < 0x1p15;
    }
  }
  if (!is_fixed_point) return {c + b / 2 + a / 2, a, b, f + e / 2 + d / 2, d, e};
  const auto fixed = [](double value) { return std::floor(value * 0x1p16 + 0.5) * 0x1p-16; };
  return {fixed(c + a / 2 + b / 2), fixed(a), fixed(b),
          fixed(f + d / 2 + e / 2), fixed(d), fixed(e)};
}

void pick_nearest(const Pixels& from, const Transform& transform, const MutablePixels& to,
                  const Context& context) {
  const auto pick = [from, fill = transform.fill](double x, double y, std::uint8_t* out) {
    const bool is_inside = x >= 0 && x < from.width && y >= 0 && y < from.height;
    const std::uint8_t* in = is_inside ? from.row(static_cast<std::int64_t>(y)) +
                                             static_cast<std::int64_t>(x) * from.step
                                       : fill.data();
    out[0] = in[0];
    if (from.step == 3) std::memcpy(out, in, 3);
    if (from.step == 4) std::memcpy(out, in, 4);
  };
  const auto rows = [&](std::int64_t begin, std::int64_t end) {
    const auto [a, b, c, d, e, f, g, h] = transform.coefficients;
    Walk walk = affine_walk(transform, to.height, to.width);
    for (std::int64_t row = 0; row < end;
         ++row, walk.x += walk.x_per_row, walk.y += walk.y_per_row) {
      if (row < begin) continue;
      std::uint8_t* out = to.row(row);
      double x = walk.x;
      double y = walk.y;
      for (std::int64_t column = 0; column < to.width; ++column, out += to.step) {
        if (transform.is_perspective) {
          const double across = static_cast<double>(column) + 0.5;
          const double down = static_cast<double>(row) + 0.5;
          const double divisor = g * across + h * down + 1;
          x = (a * across + b * down + c) / divisor;
          y = (d * across + e * down + f) / divisor;
        }
        pick(x, y, out);
        x += walk.x_per_column;
        y += walk.y_per_column;
      }
    }
  };
  for_each_range(context, to.height, 2 * static_cast<double>(to.width), rows);
}

}  // namespace

void apply_transform(const Pixels& from, const Transform& transform, const MutablePixels& to,
                     const Context& context) {
  if (transform.mode == SampleMode::kNearest) return pick_nearest(from, transform, to, context);
  const auto [a, b, c, d, e, f, g, h] = transform.coefficients;
  const bool is_affine = !transform.is_perspective;
  const int taps = transform.mode == SampleMode::kBicubic ? 4 : 2;
  const int columns = is_affine && keeps_centres(a, b, c) ? 1 : taps;
  const int rows = is_affine && keeps_centres(d, e, f) ? 1 : taps;
  const auto run = FOVEAL_DISPATCH(choose_kernel)(columns, rows);
  const double nanoseconds_per_pixel = 1 + 0.12 * columns * rows * from.channels;
  for_each_range(
      context, to.height, nanoseconds_per_pixel * static_cast<double>(to.width),
      [&](std::int64_t begin, std::int64_t end) { run(from, transform, to, begin, end); });
}

}  // namespace foveal::image
#endif

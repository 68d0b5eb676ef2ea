#include "image/transform.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "image/nearest.h"
#include "image/repack.h"
#include "image/window_source.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/windows-inl.h"

// Pillow interpolates in float64 and truncates. Nearly every pixel gets the same level in float32,
// and those that might not are listed, and made again as Pillow makes them.
HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

constexpr int kHalfLanes = kPixelLanes / 2;
// A row is made in runs of pixels, which are first located and then sampled.
constexpr int kRun = 64;
// Below it, a float64 holds a position in 32.32 fixed point once three times as much is added.
constexpr double kMaxFixedPoint = 0x1p19;

using Mask = hn::Mask<decltype(kI32)>;

struct Points {
  F64 x;
  F64 y;
};

// From the result's pixels to the source's, rounded as in Pillow.
HWY_INLINE Points map_points(const Transform& transform, const Points& points) {
  const auto line = [&](int first, double constant) HWY_ATTR {
    return hn::Set(kF64, transform.coefficients[first]) * points.x +
           hn::Set(kF64, transform.coefficients[first + 1]) * points.y + hn::Set(kF64, constant);
  };
  const Points mapped{line(0, transform.coefficients[2]), line(3, transform.coefficients[5])};
  if (!transform.is_perspective) return mapped;
  const F64 divisor = line(6, 1);
  return {mapped.x / divisor, mapped.y / divisor};
}

// Positions along an axis, to 32 fractional bits.
template <int kTaps>
struct RoughAxis {
  HWY_INLINE RoughAxis(F64 lower, F64 upper, std::int64_t size) {
    const hn::RebindToUnsigned<decltype(kI32)> words;
    constexpr double kBias = 3 * kMaxFixedPoint;
    const I32 low = hn::BitCast(kI32, lower + hn::Set(kF64, kBias));
    const I32 high = hn::BitCast(kI32, upper + hn::Set(kF64, kBias));
    const I32 pixel =
        hn::ConcatOdd(kI32, high, low) - hn::Set(kI32, std::bit_cast<std::int64_t>(kBias) >> 32);
    const I32 part = hn::ConcatEven(kI32, high, low);
    is_inside = hn::RebindMask(
        kI32, hn::BitCast(words, pixel) < hn::Set(words, static_cast<std::uint32_t>(size)));
    // It may have been rounded up to a pixel's edge, or to the centre where its taps change.
    is_doubtful = (kTaps == 1 ? part : part + part) == hn::Zero(kI32);
    first = kTaps == 1 ? pixel : pixel - hn::BroadcastSignBit(part) - hn::Set(kI32, kTaps / 2);
    const I32 from_centre = part ^ hn::Set(kI32, INT32_MIN);
    const I32 halved = hn::BitCast(kI32, hn::ShiftRight<1>(hn::BitCast(words, from_centre)));
    fraction = hn::ConvertTo(kF32, halved) * hn::Set(kF32, 0x1p-31F);
  }

  Mask is_inside;
  Mask is_doubtful;
  I32 first;  // Tap.
  F32 fraction;
};

template <int kTaps>
struct ExactAxis {
  HWY_INLINE ExactAxis(F64 lower, F64 upper, std::int64_t size) {
    const hn::Half<decltype(kI32)> half;
    constexpr int kOutside = -WindowSource::kReach - 1;
    const auto locate = [&](F64 position, F64& fraction) HWY_ATTR {
      const auto inside =
          hn::And(position >= hn::Zero(kF64), position < hn::Set(kF64, static_cast<double>(size)));
      const F64 from_centre = position - hn::Set(kF64, kTaps == 1 ? 0 : 0.5);
      const F64 whole = hn::Floor(from_centre);
      fraction = hn::IfThenElseZero(inside, from_centre - whole);
      const F64 tap = whole - hn::Set(kF64, kTaps == 4 ? 1 : 0);
      return hn::DemoteTo(half, hn::IfThenElse(inside, tap, hn::Set(kF64, kOutside)));
    };
    first = hn::Combine(kI32, locate(upper, fractions[1]), locate(lower, fractions[0]));
    is_inside = first > hn::Set(kI32, kOutside);
  }

  Mask is_inside;
  I32 first;
  F64 fractions[2];
};

// An axis has one tap for the nearest pixel, and if every position along it is a pixel's centre, as
// in shears and shifts.
template <int kColumns, int kRows>
class Sampler {
 public:
  Sampler(const WindowSource& source, const Transform& transform, const MutablePixels& to)
      : source_(source),
        transform_(transform),
        to_(to),
        last_plain_column_(source.last_plain_column()) {}

  void sample_rows(std::int64_t begin, std::int64_t end) {
    const Pixels& from = source_.image();
    const bool can_estimate = std::max(from.height, from.width) < kMaxFixedPoint;
    // A few rows at a time, which read nearly the same part of the source even when it is turned.
    constexpr std::int64_t kBand = 16;
    for (std::int64_t top = begin; top < end; top += kBand) {
      for (std::int64_t x = 0; x < to_.width; x += kRun) {
        const int count = static_cast<int>(std::min<std::int64_t>(kRun, to_.width - x));
        for (std::int64_t y = top; y < std::min(top + kBand, end); ++y) {
          std::uint64_t doubts = ~std::uint64_t{0} >> (kRun - count);
          if (can_estimate) doubts &= estimate_run(y, x, count);
          for (; doubts != 0; doubts &= doubts - 1) list(y, x + std::countr_zero(doubts));
          if (listed_ >= kRun) settle_listed();
        }
      }
    }
    settle_listed();
  }

 private:
  struct Located {
    Places places;
    F32 x_fraction;
    F32 y_fraction;
    I32 inside;
    I32 doubt;
  };

  // Returns a bit for each pixel that is in doubt.
  HWY_NOINLINE std::uint64_t estimate_run(std::int64_t y, std::int64_t x, int count) const {
    const Pixels& from = source_.image();
    const int vectors = (count + kPixelLanes - 1) / kPixelLanes;
    Located run[kRun / kPixelLanes];
    const F64 down = hn::Set(kF64, static_cast<double>(y) + 0.5);
    F64 across = hn::Iota(kF64, 0) + hn::Set(kF64, static_cast<double>(x) + 0.5);
    for (int i = 0; i < vectors; ++i, across += hn::Set(kF64, kPixelLanes)) {
      const Points lower = map_points(transform_, {across, down});
      const Points upper = map_points(transform_, {across + hn::Set(kF64, kHalfLanes), down});
      const RoughAxis<kColumns> u(lower.x, upper.x, from.width);
      const RoughAxis<kRows> v(lower.y, upper.y, from.height);
      const I32 inside = hn::VecFromMask(kI32, hn::And(u.is_inside, v.is_inside));
      run[i].places.set(source_, u.first & inside, v.first & inside, last_plain_column_);
      run[i].x_fraction = u.fraction;
      run[i].y_fraction = v.fraction;
      run[i].inside = inside;
      run[i].doubt = hn::VecFromMask(kI32, hn::Or(u.is_doubtful, v.is_doubtful));
    }

    std::uint64_t doubts = 0;
    std::uint8_t* const out = to_.row(y) + x * to_.step;
    HWY_ALIGN std::uint8_t words[kRun * kMaxPixelBytes];
    const int channels = from.channels;
    const bool is_direct = to_.step == kMaxPixelBytes;
    for (int i = 0; i < vectors; ++i) {
      const Located& at = run[i];
      I32 pixels = hn::Zero(kI32);
      I32 doubt = at.doubt;
      if (!hn::AllFalse(kI32, hn::MaskFromVec(at.inside))) {
        const auto estimate = Windows<kColumns, kRows>(source_, at.places)
                                  .estimate(at.x_fraction, at.y_fraction, channels);
        pixels = estimate.pixels;
        doubt |= estimate.doubt & at.inside;
      }
      store_first(hn::BitCast(kU8, fill_in(pixels, at.inside)), kU8,
                  (is_direct ? out : words) + i * kVectorBytes,
                  is_direct ? (count - i * kPixelLanes) * kMaxPixelBytes : kVectorBytes);
      std::uint64_t bits = 0;
      hn::StoreMaskBits(kI32, doubt != hn::Zero(kI32), reinterpret_cast<std::uint8_t*>(&bits));
      doubts |= bits << i * kPixelLanes;
    }
    if (to_.step == 1) {
      for (int i = 0; i < count; ++i) out[i] = words[i * kMaxPixelBytes];
    } else if (to_.step == 3) {
      repack(words, kMaxPixelBytes, out, 3, count);
    }
    return doubts;
  }

  // Pillow interpolates into a filled image, whose spare bytes so stay. It picks whole pixels.
  HWY_INLINE I32 fill_in(I32 pixels, I32 inside) const {
    const bool keeps_spare = kColumns * kRows > 1 && to_.has_spare_byte();
    const I32 taken = inside & hn::Set(kI32, keeps_spare ? 0xFFFFFF : -1);
    return hn::OrAnd(hn::AndNot(taken, hn::BitCast(kI32, repeat_pixel(transform_.fill))), taken,
                     pixels);
  }

  void list(std::int64_t y, std::int64_t x) {
    xs_[listed_] = static_cast<double>(x) + 0.5;
    ys_[listed_] = static_cast<double>(y) + 0.5;
    outs_[listed_++] = to_.row(y) + x * to_.step;
  }

  HWY_NOINLINE void settle_listed() {
    const Pixels& from = source_.image();
    const int step = to_.step;
    for (int i = 0; i < listed_; i += kPixelLanes) {
      const auto map_half = [&](int first) HWY_ATTR {
        return map_points(transform_, {hn::Load(kF64, xs_ + first), hn::Load(kF64, ys_ + first)});
      };
      const Points lower = map_half(i);
      const Points upper = map_half(i + kHalfLanes);
      const ExactAxis<kColumns> u(lower.x, upper.x, from.width);
      const ExactAxis<kRows> v(lower.y, upper.y, from.height);
      const I32 inside = hn::VecFromMask(kI32, hn::And(u.is_inside, v.is_inside));
      Places places;
      places.set(source_, u.first & inside, v.first & inside, last_plain_column_);
      const I32 pixels = Windows<kColumns, kRows>(source_, places)
                             .interpolate(u.fractions, v.fractions, from.channels);
      HWY_ALIGN std::int32_t words[kPixelLanes];
      hn::Store(fill_in(pixels, inside), kI32, words);
      for (int lane = 0, count = std::min(kPixelLanes, listed_ - i); lane < count; ++lane) {
        std::uint8_t* const out = outs_[i + lane];
        if (step == 1) std::memcpy(out, words + lane, 1);
        if (step == 3) std::memcpy(out, words + lane, 3);
        if (step == 4) std::memcpy(out, words + lane, 4);
      }
    }
    listed_ = 0;
  }

  // The centres of the result's pixels that are in doubt, and their memory.
  HWY_ALIGN double xs_[2 * kRun] = {};
  HWY_ALIGN double ys_[2 * kRun] = {};
  std::uint8_t* outs_[2 * kRun] = {};
  int listed_ = 0;

  const WindowSource& source_;
  Transform transform_;
  MutablePixels to_;
  std::int32_t last_plain_column_;
};

template <int kColumns, int kRows>
void transform_rows(const WindowSource& source, const Transform& transform, const MutablePixels& to,
                    std::int64_t begin, std::int64_t end) {
  Sampler<kColumns, kRows>(source, transform, to).sample_rows(begin, end);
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

void set_spare_bytes(const MutablePixels& image, std::uint32_t level, const Context& context) {
  const auto run = [level](std::int64_t count, std::uint8_t* pixels) {
    const std::uint32_t spare = level << 24;
    for (std::int64_t x = 0; x < count; ++x) {
      std::uint32_t pixel = 0;
      std::memcpy(&pixel, pixels + 4 * x, 4);
      pixel = (pixel & 0xFFFFFF) | spare;
      std::memcpy(pixels + 4 * x, &pixel, 4);
    }
  };
  for_each_run(context, 0.1, run, image);
}

}  // namespace

void apply_transform(const Pixels& from, const Transform& transform, const MutablePixels& to,
                     const Context& context) {
  const bool is_affine = !transform.is_perspective;
  const bool is_nearest = transform.mode == SampleMode::kNearest;
  if (is_nearest && is_affine) return pick_nearest(from, transform, to, context);
  const auto [a, b, c, d, e, f, g, h] = transform.coefficients;
  const int taps = is_nearest ? 1 : transform.mode == SampleMode::kBicubic ? 4 : 2;
  const int columns = is_affine && keeps_centres(a, b, c) ? 1 : taps;
  const int rows = is_affine && keeps_centres(d, e, f) ? 1 : taps;
  if (is_affine && columns * rows == 1) {
    pick_nearest(from, transform, to, context);
    if (to.has_spare_byte()) set_spare_bytes(to, transform.fill.back(), context);
    return;
  }
  const auto run = FOVEAL_DISPATCH_AVX512(choose_kernel)(columns, rows);
  const WindowSource source(from, context);
  const double nanoseconds_per_pixel = 1 + 0.06 * columns * rows * from.channels;
  for_each_range(
      context, to.height, nanoseconds_per_pixel * static_cast<double>(to.width),
      [&](std::int64_t begin, std::int64_t end) { run(source, transform, to, begin, end); });
}

}  // namespace foveal::image
#endif

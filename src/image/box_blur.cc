#include "image/box_blur.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/arithmetic.h"
#include "core/scratch.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/box_blur.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

// A result is (inner * the sum within `reach` + outer * the two samples beyond) / 2^24, rounded.
struct Box {
  std::int64_t reach;
  std::uint32_t inner;
  std::uint32_t outer;

  explicit Box(float radius)
      : reach(static_cast<std::int64_t>(radius)),
        inner(static_cast<std::uint32_t>(0x1p24F / (radius * 2 + 1))),
        outer(((1U << 24) - static_cast<std::uint32_t>(2 * reach + 1) * inner) / 2) {}
};

constexpr hn::ScalableTag<std::uint16_t> kU16;
using U16 = hn::Vec<decltype(kU16)>;

// Sums of a vector's even and odd bytes, which takes no shuffle to widen or to pack.
struct Sums {
  U16 even;
  U16 odd;
};

HWY_INLINE Sums operator+(const Sums& a, const Sums& b) { return {a.even + b.even, a.odd + b.odd}; }
HWY_INLINE Sums operator-(const Sums& a, const Sums& b) { return {a.even - b.even, a.odd - b.odd}; }

HWY_INLINE Sums load_samples(const std::uint8_t* from) {
  const U16 pairs = hn::BitCast(kU16, hn::LoadU(kU8, from));
  return {pairs & hn::Set(kU16, 0xFF), hn::ShiftRight<8>(pairs)};
}

// A box's weights in halves, so that its 32-bit products need only 16-bit lanes.
class Weights {
 public:
  // 257 samples fit a lane.
  static constexpr std::int64_t kMaxReach = 128;

  HWY_INLINE explicit Weights(const Box& box)
      : inner_low_(hn::Set(kU16, box.inner & 0xFFFF)),
        inner_high_(hn::Set(kU16, box.inner >> 16)),
        outer_low_(hn::Set(kU16, box.outer & 0xFFFF)),
        outer_high_(hn::Set(kU16, box.outer >> 16)) {}

  HWY_INLINE U8 operator()(const Sums& inner, const Sums& outer) const {
    const U16 even = hn::ShiftRight<8>(high_half(inner.even, outer.even));
    return hn::BitCast(kU8,
                       hn::OrAnd(even, high_half(inner.odd, outer.odd), hn::Set(kU16, 0xFF00)));
  }

 private:
  HWY_INLINE U16 high_half(U16 inner, U16 outer) const {
    const U16 a = inner * inner_low_;
    const U16 b = outer * outer_low_;
    const U16 carry_less_one = hn::VecFromMask(kU16, hn::SaturatedAdd(a, b) == a + b);
    return (inner * inner_high_ + hn::MulHigh(inner, inner_low_)) +
           (outer * outer_high_ + hn::MulHigh(outer, outer_low_)) +
           (carry_less_one + hn::Set(kU16, 1 + 0x80));
  }

  U16 inner_low_;
  U16 inner_high_;
  U16 outer_low_;
  U16 outer_high_;
};

// One pass for a box of any size, along `length` groups of kBytes samples.
template <int kBytes>
void slide_wide_box(const std::uint8_t* HWY_RESTRICT from, std::int64_t length, const Box box,
                    std::uint8_t* HWY_RESTRICT to) {
  const auto at = [=](std::int64_t i) {
    return from + std::clamp<std::int64_t>(i, 0, length - 1) * kBytes;
  };
  const std::int64_t inside = std::min(box.reach, length - 1);
  std::uint32_t sums[kBytes];
  for (int b = 0; b < kBytes; ++b) {
    sums[b] = from[b] * (box.reach + 1) + at(length - 1)[b] * (box.reach - inside);
  }
  for (std::int64_t i = 1; i <= inside; ++i) {
    for (int b = 0; b < kBytes; ++b) sums[b] += from[i * kBytes + b];
  }
  for (std::int64_t i = 0; i < length; ++i) {
    const std::uint8_t* behind = at(i - box.reach - 1);
    const std::uint8_t* last = at(i - box.reach);
    const std::uint8_t* ahead = at(i + box.reach + 1);
    for (int b = 0; b < kBytes; ++b) {
      to[i * kBytes + b] =
          (sums[b] * box.inner + (behind[b] + ahead[b]) * box.outer + (1U << 23)) >> 24;
      sums[b] += ahead[b] - last[b];
    }
  }
}

// Along a row, each result sums its own window. Past this a running sum is faster.
constexpr std::int64_t kMaxSummedReach = 24;

// `from` has room for the box on both sides, and both rows have room for a last whole vector.
HWY_INLINE void sum_windows(std::uint8_t* from, std::int64_t count, int step, const Box& box,
                            std::uint8_t* to) {
  const std::int64_t margin = (box.reach + 1) * step;
  for (std::int64_t i = 0; i < margin; ++i) {
    from[-1 - i] = from[step - 1 - i];
    from[count + i] = from[count + i - step];
  }
  const Weights weigh(box);
  for (std::int64_t i = 0; i < count; i += kVectorBytes) {
    const std::uint8_t* centre = from + i;
    Sums inner = load_samples(centre);
    for (std::int64_t offset = step; offset < margin; offset += step) {
      inner = inner + (load_samples(centre - offset) + load_samples(centre + offset));
    }
    hn::Store(weigh(inner, load_samples(centre - margin) + load_samples(centre + margin)), kU8,
              to + i);
  }
}

void blur_rows(const Pixels& from, float radius, int passes, const MutablePixels& to,
               std::int64_t begin, std::int64_t end, const Context& context) {
  constexpr std::int64_t kMargin = round_up((kMaxSummedReach + 1) * kMaxPixelBytes, kVectorBytes);
  const Box box(radius);
  const std::int64_t count = from.row_bytes();
  const std::int64_t pitch = round_up(count, kVectorBytes) + 2 * kMargin;
  const Scratch<std::uint8_t> rows(context, 2 * pitch);
  std::fill(rows.begin(), rows.end(), 0);
  const auto slide = from.step == 1   ? slide_wide_box<1>
                     : from.step == 3 ? slide_wide_box<3>
                                      : slide_wide_box<4>;
  for (std::int64_t y = begin; y < end; ++y) {
    std::uint8_t* current = &rows[kMargin];
    std::uint8_t* next = current + pitch;
    std::memcpy(current, from.row(y), count);
    for (int pass = 0; pass < passes; ++pass, std::swap(current, next)) {
      if (box.reach <= kMaxSummedReach) {
        sum_windows(current, count, from.step, box, next);
      } else {
        slide(current, from.width, box, next);
      }
    }
    std::memcpy(to.row(y), current, count);
  }
}

// Columns go through all their passes a cache line's width at a time.
constexpr std::int64_t kStripBytes = 64;

HWY_INLINE void slide_box(const std::uint8_t* from, std::int64_t height, const Box& box,
                          std::uint8_t* to) {
  const Weights weigh(box);
  const std::int64_t reach = box.reach;
  for (std::int64_t i = 0; i < kStripBytes; i += kVectorBytes) {
    const auto row = [&](std::int64_t y)
                         HWY_ATTR { return load_samples(from + y * kStripBytes + i); };
    Sums behind = row(0);
    Sums inner = behind;
    for (std::int64_t y = 1; y <= reach; ++y) inner = inner + behind + row(std::min(y, height - 1));
    for (std::int64_t y = 0; y < height; ++y) {
      const Sums ahead = row(std::min(y + reach + 1, height - 1));
      hn::Store(weigh(inner, behind + ahead), kU8, to + y * kStripBytes + i);
      behind = row(std::max<std::int64_t>(y - reach, 0));
      inner = inner + (ahead - behind);
    }
  }
}

HWY_INLINE void copy_strip_row(const std::uint8_t* from, std::uint8_t* to, std::int64_t bytes) {
  if (bytes < kStripBytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (std::int64_t i = 0; i < kStripBytes; i += kVectorBytes) {
    hn::StoreU(hn::LoadU(kU8, from + i), kU8, to + i);
  }
}

// `from` may be `to`.
void blur_strips(const Pixels from, float radius, int passes, const MutablePixels to,
                 std::int64_t begin, std::int64_t end, const Context& context) {
  const Box box(radius);
  const std::int64_t height = from.height;
  const Scratch<std::uint8_t> strips(context, 2 * height * kStripBytes);
  for (std::int64_t x = begin * kStripBytes; x < end * kStripBytes; x += kStripBytes) {
    const std::int64_t bytes = std::min(kStripBytes, from.row_bytes() - x);
    std::uint8_t* current = strips.data();
    std::uint8_t* next = current + height * kStripBytes;
    if (bytes < kStripBytes) std::fill(current, next, 0);
    for (std::int64_t y = 0; y < height; ++y) {
      copy_strip_row(from.row(y) + x, current + y * kStripBytes, bytes);
    }
    for (int pass = 0; pass < passes; ++pass, std::swap(current, next)) {
      if (box.reach <= Weights::kMaxReach) {
        slide_box(current, height, box, next);
      } else {
        slide_wide_box<kStripBytes>(current, height, box, next);
      }
    }
    for (std::int64_t y = 0; y < height; ++y) {
      copy_strip_row(current + y * kStripBytes, to.row(y) + x, bytes);
    }
  }
}

void blur(const Pixels& from, float x_radius, float y_radius, int passes, const MutablePixels& to,
          const Context& context) {
  const double nanoseconds_per_byte = 0.12 * passes;
  if (x_radius != 0) {
    for_each_range(context, from.height, nanoseconds_per_byte * static_cast<double>(to.row_bytes()),
                   [&](std::int64_t begin, std::int64_t end) {
                     blur_rows(from, x_radius, passes, to, begin, end, context);
                   });
  }
  if (y_radius != 0) {
    const Pixels source = x_radius != 0 ? to : from;
    for_each_range(context, divide_up(to.row_bytes(), kStripBytes),
                   nanoseconds_per_byte * static_cast<double>(from.height * kStripBytes),
                   [&](std::int64_t begin, std::int64_t end) {
                     blur_strips(source, y_radius, passes, to, begin, end, context);
                   });
  }
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {
namespace {

constexpr int kGaussianPasses = 3;

// The box with a third of the Gaussian's variance, after Gwosdek et al., "Theoretical foundations
// of Gaussian convolution by extended box filtering". Each step has the precision that Pillow's
// has.
float box_radius(float sigma) {
  const float variance = sigma * sigma / kGaussianPasses;
  const auto width = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const auto reach = static_cast<float>(std::floor((width - 1.0) / 2));
  const float lacking = (2 * reach + 1) * (reach * (reach + 1) - 3 * variance);
  return reach + lacking / (6 * (variance - (reach + 1) * (reach + 1)));
}

}  // namespace

void box_blur(const Pixels& from, float x_radius, float y_radius, int passes,
              const MutablePixels& to, const Context& context) {
  if (x_radius == 0 && y_radius == 0) return copy_pixels(from, to, context);
  FOVEAL_DISPATCH(blur)(from, x_radius, y_radius, passes, to, context);
}

void gaussian_box_blur(const Pixels& from, float x_sigma, float y_sigma, const MutablePixels& to,
                       const Context& context) {
  box_blur(from, box_radius(x_sigma), box_radius(y_sigma), kGaussianPasses, to, context);
}

}  // namespace foveal::image
#endif

// Three of the filters predict a byte from its left neighbour, so one row is a chain that no vector
// can shorten. But a row needs only the part of the row above that lies to its left. Sixteen rows
// therefore advance together as a wavefront, one in each lane and each a pixel behind the last.

#include "codec/png/unfilter.h"

#include <algorithm>
#include <type_traits>

#include "core/arithmetic.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/png/unfilter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/shuffle-inl.h"

#ifndef FOVEAL_CODEC_PNG_STRIP_
#define FOVEAL_CODEC_PNG_STRIP_
namespace foveal::codec {

// Rows to undo. `above` and those of `to` have margins of kOverread bytes on both sides.
struct FilteredStrip {
  int count = 0;
  std::int64_t length = 0;
  const std::uint8_t* above = nullptr;
  alignas(16) std::uint8_t filters[Unfilter::kStripRows] = {};
  const std::uint8_t* from[Unfilter::kStripRows] = {};
  std::uint8_t* to[Unfilter::kStripRows] = {};

  bool has(PngFilter filter) const {
    return std::ranges::count(filters, static_cast<std::uint8_t>(filter)) > 0;
  }
};

}  // namespace foveal::codec
#endif

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kLanes = Unfilter::kStripRows;
using Tag = hn::FixedTag<std::uint8_t, kLanes>;
using Column = hn::Vec<Tag>;  // A byte of each row.

// The dearest filter that a kernel can undo, in this order.
enum class Filters { kSubAndUp, kPaeth, kAverage };

// The one of the three that is nearest to left + up - corner. That is the corner only if it lies in
// the middle third between the other two, and else the one that is farther from it.
HWY_INLINE Column paeth(Column left, Column up, Column corner) {
  const Column low = hn::Min(left, up);
  const Column high = hn::Max(left, up);
  const Column over_low = hn::SaturatedSub(corner, low);
  const Column under_high = hn::SaturatedSub(high, corner);
  const auto is_at_most_half = [](Column a, Column b) HWY_ATTR {
    return hn::Eq(hn::Min(a, hn::SaturatedSub(b, a)), a);
  };
  return hn::IfThenElse(is_at_most_half(over_low, under_high), high,
                        hn::IfThenElse(is_at_most_half(under_high, over_low), low, corner));
}

// Each lane's own filter. Paeth's is None, Sub or Up too if the unused neighbours are zero.
template <Filters kFilters>
class Predictor {
 public:
  explicit Predictor(Column filters)
      : uses_corner_(lanes_with(filters, PngFilter::kPaeth)),
        uses_left_(hn::Or(uses_corner_, lanes_with(filters, PngFilter::kSub))),
        uses_up_(hn::Or(uses_corner_, lanes_with(filters, PngFilter::kUp))),
        averages_(lanes_with(filters, PngFilter::kAverage)) {}

  HWY_INLINE Column add_to(Column residual, Column left, Column up, Column corner) const {
    const Column used_left = hn::And(left, uses_left_);
    const Column used_up = hn::And(up, uses_up_);
    if constexpr (kFilters == Filters::kSubAndUp)
      return hn::Add(hn::Add(residual, used_left), used_up);
    if constexpr (kFilters == Filters::kAverage) {
      const Column rounding = hn::And(hn::Xor(left, up), hn::Set(Tag(), 1));
      residual =
          hn::Add(residual, hn::And(hn::Sub(hn::AverageRound(left, up), rounding), averages_));
    }
    return hn::Add(residual, paeth(used_left, used_up, hn::And(corner, uses_corner_)));
  }

 private:
  static HWY_INLINE Column lanes_with(Column filters, PngFilter filter) {
    return hn::VecFromMask(Tag(),
                           hn::Eq(filters, hn::Set(Tag(), static_cast<std::uint8_t>(filter))));
  }

  Column uses_corner_, uses_left_, uses_up_, averages_;
};

// At step x, lane r is at byte x - r * kPixel of its row. The result of kPixel steps ago is then
// its left neighbour, and the neighbour above of the next lane.
template <int kPixel, Filters kFilters>
void undo_wavefront(const FilteredStrip& strip) {
  static_assert(kLanes * (kPixel + 1) <= Unfilter::kOverread);
  const Tag d;
  const Predictor<kFilters> predictor(hn::Load(d, strip.filters));
  // Spare lanes repeat the last row, and their results are overwritten by it.
  const std::uint8_t* from[kLanes];
  std::uint8_t* to[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int row = std::min(lane, strip.count - 1);
    from[lane] = strip.from[row] - row * kPixel;
    to[lane] = strip.to[row] - row * kPixel;
  }
  const std::uint8_t* const above = strip.above;
  const std::int64_t lag = std::int64_t{strip.count - 1} * kPixel;
  const std::int64_t steps = strip.length + lag;

  Column lefts[kPixel];
  Column corners[kPixel];
  for (int i = 0; i < kPixel; ++i) lefts[i] = corners[i] = hn::Zero(d);
  for (std::int64_t x = 0; x < steps; x += kLanes) {
    Column v[kLanes];
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) v[lane] = hn::LoadU(d, from[lane] + x);
    simd::HWY_NAMESPACE::interleave_blocks(d, v);
    if (x < lag) {
      // A lane that has not reached its row yet makes the zeros that stand to the left of it.
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        const auto started =
            static_cast<std::size_t>(std::min<std::int64_t>((x + i) / kPixel + 1, kLanes));
        v[i] = hn::IfThenElseZero(hn::FirstN(d, started), v[i]);
      }
    }
    Column ups[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      const Column left = i < kPixel ? lefts[i] : v[i - kPixel];
      ups[i] = hn::CombineShiftRightBytes<kLanes - 1>(d, left,
                                                      hn::LoadU(d, above + x + i - (kLanes - 1)));
      v[i] = predictor.add_to(v[i], left, ups[i], i < kPixel ? corners[i] : ups[i - kPixel]);
    }
    for (int i = 0; i < kPixel; ++i) {
      lefts[i] = v[kLanes - kPixel + i];
      corners[i] = ups[kLanes - kPixel + i];
    }
    simd::HWY_NAMESPACE::interleave_blocks(d, v);
#pragma GCC unroll 16
    for (int lane = kLanes - 1; lane >= 0; --lane) hn::StoreU(v[lane], d, to[lane] + x);
  }
}

template <int kPixel>
void undo_pixels_of(const FilteredStrip& strip) {
  if (strip.has(PngFilter::kAverage)) return undo_wavefront<kPixel, Filters::kAverage>(strip);
  if (strip.has(PngFilter::kPaeth)) return undo_wavefront<kPixel, Filters::kPaeth>(strip);
  undo_wavefront<kPixel, Filters::kSubAndUp>(strip);
}

void undo_any(const FilteredStrip& strip, int pixel_bytes) {
  switch (pixel_bytes) {
    case 1:
      return undo_pixels_of<1>(strip);
    case 2:
      return undo_pixels_of<2>(strip);
    case 3:
      return undo_pixels_of<3>(strip);
    case 4:
      return undo_pixels_of<4>(strip);
    case 6:
      return undo_pixels_of<6>(strip);
    default:
      return undo_pixels_of<8>(strip);
  }
}

void undo_up(const std::uint8_t* HWY_RESTRICT from, const std::uint8_t* HWY_RESTRICT above,
             std::uint8_t* HWY_RESTRICT to, std::int64_t length) {
  for (std::int64_t x = 0; x < length; ++x) to[x] = from[x] + above[x];
}

}  // namespace
}  // namespace foveal::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec {

// There is a slot for each row of a strip, and one more: the last row takes turns with it, so that
// it stays while it is above the next strip. That slot starts as the zeros above the first row.
Unfilter::Unfilter(const std::uint8_t* filtered, std::int64_t stride, std::int64_t height,
                   std::int64_t length, int pixel_bytes, const Context& context)
    : filtered_(filtered),
      stride_(stride),
      height_(height),
      length_(length),
      pixel_bytes_(pixel_bytes),
      // An odd number of cache lines, so that the rows fall into different sets.
      slot_stride_(round_up(length + 2 * kOverread, 128) + 64),
      slots_(context, (std::min<std::int64_t>(height, kStripRows) + 1) * slot_stride_) {
  std::fill(slots_.end() - slot_stride_, slots_.end(), 0);
  rows_.back() = slots_.end() - slot_stride_ + kOverread;
}

void Unfilter::undo_strip() {
  FilteredStrip strip{.count = static_cast<int>(std::min<std::int64_t>(height_ - row_, kStripRows)),
                      .length = length_,
                      .above = rows_.back()};
  for (int y = 0; y < strip.count; ++y) {
    const std::uint8_t* const row = filtered_ + (row_ + y) * stride_;
    const std::int64_t slot = y + (y == kStripRows - 1 ? row_ / kStripRows % 2 : 0);
    strip.filters[y] = row[0];
    strip.from[y] = row + 1;
    rows_[y] = strip.to[y] = slots_.data() + slot * slot_stride_ + kOverread;
  }
  if (strip.has(PngFilter::kSub) || strip.has(PngFilter::kAverage) ||
      strip.has(PngFilter::kPaeth)) {
    return FOVEAL_DISPATCH(undo_any)(strip, pixel_bytes_);
  }
  for (int y = 0; y < strip.count; ++y) {
    if (strip.filters[y] == static_cast<int>(PngFilter::kNone)) {
      rows_[y] = strip.from[y];
    } else {
      FOVEAL_DISPATCH(undo_up)
      (strip.from[y], y == 0 ? strip.above : rows_[y - 1], strip.to[y], length_);
    }
  }
}

}  // namespace foveal::codec
#endif

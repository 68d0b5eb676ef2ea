#include "boxes/rectangle_list.h"

#include <algorithm>
#include <array>
#include <bit>

#include "simd/avx512.h"
#include "simd/width.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "boxes/rectangle_list.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Two tests. The centroid of a share t of a box is within 1 - t of its reach from its centre, which
// bounds the distance. And an intersection lies within the overlap of the boxes' shadows on any
// axis, so each box's own two axes bound its area.
std::size_t screen_rectangles(const RectangleList& list, const Rectangle one, double limit,
                              std::int64_t begin, std::int64_t end, std::uint32_t* found) {
  using enum RectangleList::Field;
  const hn::ScalableTag<double> d;
  using V = hn::Vec<decltype(d)>;
  constexpr int kLanes = HWY_LANES(double);
  static_assert(kLanes <= simd::kMaxLanes<double>, "The columns are padded by one vector");
  // Far more than the rounding errors of this test and of rotated_iou, as a share of the sizes.
  const V margin = hn::Set(d, 1e-12);
  const V apart = hn::Set(d, 1 - limit);
  const V half_width = hn::Set(d, one.half_width);
  const V half_height = hn::Set(d, one.half_height);
  const double* const columns = list.column(kX);
  const std::int64_t pitch = list.column(kY) - columns;
  std::size_t count = 0;
  for (std::int64_t i = begin; i < end; i += kLanes) {
    const auto load = [&](RectangleList::Field field)
                          HWY_ATTR { return hn::LoadU(d, columns + field * pitch + i); };
    const V dx = load(kX) - hn::Set(d, one.x);
    const V dy = load(kY) - hn::Set(d, one.y);
    const V reach_x = load(kReachX) + hn::Set(d, one.reach_x);
    const V reach_y = load(kReachY) + hn::Set(d, one.reach_y);
    const V slack = (reach_x + reach_y) * margin;
    const auto is_near =
        hn::And(hn::Abs(dx) < reach_x * apart + slack, hn::Abs(dy) < reach_y * apart + slack);
    if (hn::AllFalse(d, is_near)) continue;

    const V cos = hn::Abs(load(kCos) * hn::Set(d, one.cos) + load(kSin) * hn::Set(d, one.sin));
    const V sin = hn::Abs(load(kSin) * hn::Set(d, one.cos) - load(kCos) * hn::Set(d, one.sin));
    const auto overlap = [&](V distance, V own, V shadow) HWY_ATTR {
      const V shorter = hn::Min(own, shadow);
      return hn::Max(hn::Min(own + shadow - hn::Abs(distance), shorter + shorter) + slack,
                     hn::Zero(d));
    };
    // In the frame of the box with this direction and these half sides.
    const auto bound = [&](V c, V s, V w, V h, V other_w, V other_h) HWY_ATTR {
      return overlap(dx * c - dy * s, w, other_w * cos + other_h * sin) *
             overlap(dx * s + dy * c, h, other_w * sin + other_h * cos);
    };
    const V w = load(kHalfWidth);
    const V h = load(kHalfHeight);
    const V most =
        hn::Min(bound(hn::Set(d, one.cos), hn::Set(d, one.sin), half_width, half_height, w, h),
                bound(load(kCos), load(kSin), w, h, half_width, half_height));
    const V needed = (w * h + half_width * half_height) * hn::Set(d, 4 * limit / (1 + limit));
    std::uint8_t mask[8];
    hn::StoreMaskBits(d, hn::And(is_near, most > needed), mask);
    for (unsigned lanes = mask[0]; lanes != 0; lanes &= lanes - 1) {
      const std::int64_t index = i + std::countr_zero(lanes);
      if (index < end) found[count++] = static_cast<std::uint32_t>(index);
    }
  }
  return count;
}

}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::boxes {

RectangleList::RectangleList(std::int64_t count, const Context& context)
    : pitch_(count + simd::kMaxLanes<double>), columns_(context, kFields * pitch_) {
  std::fill(columns_.begin(), columns_.end(), std::numeric_limits<double>::quiet_NaN());
}

void RectangleList::set(std::int64_t index, const Rectangle& rectangle) const {
  const auto fields = std::bit_cast<std::array<double, kFields>>(rectangle);
  for (int field = 0; field < kFields; ++field) columns_[field * pitch_ + index] = fields[field];
}

Rectangle RectangleList::operator[](std::int64_t index) const {
  std::array<double, kFields> fields;
  for (int field = 0; field < kFields; ++field) fields[field] = columns_[field * pitch_ + index];
  return std::bit_cast<Rectangle>(fields);
}

std::span<const std::uint32_t> RectangleList::screen(const Rectangle& one, double limit,
                                                     std::int64_t begin, std::int64_t end,
                                                     std::uint32_t* room) const {
  return {room, FOVEAL_DISPATCH_AVX512(screen_rectangles)(*this, one, limit, begin, end, room)};
}

}  // namespace foveal::boxes
#endif

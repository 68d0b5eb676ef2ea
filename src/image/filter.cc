#include "image/filter.h"

#include <cstring>

#include "core/arithmetic.h"
#include "core/scratch.h"
#include "simd/convert.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/filter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLanes = hn::MaxLanes(kF32);

// `rows` start at the first tap. The sums are in Pillow's order, since float32 rounds each.
template <int kSize>
HWY_INLINE void filter_row(const float* const (&rows)[kSize], const Filter& filter, int step,
                           F32 highest, std::uint8_t* to, std::int64_t count) {
  F32 weights[kSize][kSize];
  for (int i = 0; i < kSize * kSize; ++i) {
    weights[i / kSize][i % kSize] = hn::Set(kF32, filter.weights[i]);
  }
  const F32 offset = hn::Set(kF32, filter.offset + 0.5F);
  const hn::Rebind<std::uint8_t, decltype(kI32)> bytes;
  for (std::int64_t i = 0; i < count; i += kLanes) {
    F32 total = offset;
#pragma GCC unroll 5
    for (int y = 0; y < kSize; ++y) {
      F32 sum = hn::LoadU(kF32, rows[y] + i) * weights[y][0];
#pragma GCC unroll 4
      for (int x = 1; x < kSize; ++x)
        sum += hn::LoadU(kF32, rows[y] + i + x * step) * weights[y][x];
      total += sum;
    }
    store_first(hn::DemoteTo(bytes, truncate(hn::Min(total, highest))), bytes, to + i, count - i);
  }
}

template <int kSize>
void filter_rows(const Pixels& from, const Filter& filter, const MutablePixels& to,
                 std::int64_t begin, std::int64_t end, const Context& context) {
  constexpr int kReach = kSize / 2;
  const std::int64_t count = from.row_bytes();
  const std::int64_t margin = kReach * from.step;
  const std::int64_t pitch = round_up(count + kLanes, kLanes);
  const Scratch<float> ring(context, kSize * pitch);
  const auto slot = [&](std::int64_t y) { return &ring[y % kSize * pitch]; };
  for (int y = 0; y < kSize; ++y) std::fill(slot(y) + count, slot(y) + pitch, 0.0F);
  const float highest[] = {255, 255, 255, from.has_spare_byte() ? 0.0F : 255.0F};

  std::int64_t widened = begin - kReach;
  for (std::int64_t y = begin; y < end; ++y) {
    for (; widened <= y + kReach; ++widened) {
      simd::widen_row(from.row(widened), DType::kUInt8, slot(widened), count);
    }
    const float* rows[kSize];
    for (int i = 0; i < kSize; ++i) rows[i] = slot(y + kReach - i);
    std::uint8_t* const out = to.row(y);
    filter_row(rows, filter, from.step, hn::LoadDup128(kF32, highest), out + margin,
               count - 2 * margin);
    std::memcpy(out, from.row(y), margin);
    std::memcpy(out + count - margin, from.row(y) + count - margin, margin);
  }
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

void apply_filter(const Pixels& from, const Filter& filter, const MutablePixels& to,
                  const Context& context) {
  if (from.width < filter.size || from.height < filter.size) return copy_pixels(from, to, context);
  const int reach = filter.size / 2;
  for (int i = 0; i < reach; ++i) {
    for (const std::int64_t y : {std::int64_t{i}, from.height - 1 - i}) {
      std::memcpy(to.row(y), from.row(y), from.row_bytes());
    }
  }
  const auto run =
      filter.size == 3 ? FOVEAL_DISPATCH(filter_rows<3>) : FOVEAL_DISPATCH(filter_rows<5>);
  for_each_range(context, from.height - 2 * reach,
                 0.04 * static_cast<double>(filter.size * filter.size * from.row_bytes()),
                 [&](std::int64_t begin, std::int64_t end) {
                   run(from, filter, to, reach + begin, reach + end, context);
                 });
}

}  // namespace foveal::image
#endif

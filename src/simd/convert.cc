#include "simd/convert.h"

#include <algorithm>

#include "core/element.h"
#include "core/visit_dtype.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/convert.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"
#include "simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::simd::HWY_NAMESPACE {

// Four vectors at a time, which share the shuffles. Returns how many samples it has done.
std::int64_t narrow_to_bytes(const float* from, std::uint8_t* to, std::int64_t count) {
  const hn::ScalableTag<float> d;
  const hn::ScalableTag<std::int32_t> di;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  // Floats of this size are whole numbers, so the addition does the rounding.
  const auto bias = hn::Set(d, 0x1.8p23F);
  std::int64_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    const auto rounded = [&](int part) HWY_ATTR {
      return hn::BitCast(di, hn::LoadU(d, from + i + part * lanes) + bias) - hn::BitCast(di, bias);
    };
    auto packed = hn::BitCast(di, pack_bytes(rounded(0), rounded(1), rounded(2), rounded(3)));
    static_assert(HWY_LANES(float) <= 8, "kAcrossBlocks orders two blocks");
    if constexpr (HWY_LANES(float) == 8) {
      constexpr std::int32_t kAcrossBlocks[] = {0, 4, 1, 5, 2, 6, 3, 7};
      packed = hn::TableLookupLanes(packed, hn::SetTableIndices(di, kAcrossBlocks));
    }
    const hn::ScalableTag<std::uint8_t> bytes;
    hn::StoreU(hn::BitCast(bytes, packed), bytes, to + i);
  }
  return i;
}

template <class From, class To>
void convert_samples(const From* from, To* to, std::int64_t count) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  if (count < lanes) {
    for (std::int64_t i = 0; i < count; ++i) {
      to[i] = to_element<To>(to_real<float>(from[i]));
    }
    return;
  }
  std::int64_t i = 0;
  if constexpr (std::is_same_v<To, std::uint8_t>) i = narrow_to_bytes(from, to, count);
  // The last vector overlaps the one before it.
  const std::int64_t last = count - lanes;
#pragma GCC unroll 4
  for (; i < last; i += lanes) {
    store_converted(load_converted(d, from + i), d, to + i);
  }
  store_converted(load_converted(d, from + last), d, to + last);
}

template <class T>
constexpr auto kWiden = convert_samples<T, float>;
template <class T>
constexpr auto kNarrow = convert_samples<float, T>;

}  // namespace foveal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::simd {
namespace {

template <class Body>
void visit_narrow(DType dtype, const Body& body) {
  visit_dtype<Float16, BFloat16, std::uint8_t, std::int16_t, std::uint16_t>(dtype, body);
}

}  // namespace

void widen_row(const void* from, DType dtype, float* to, std::int64_t count) {
  visit_narrow(dtype, [&]<class T>() {
    FOVEAL_DISPATCH(kWiden<T>)(static_cast<const T*>(from), to, count);
  });
}

void narrow_row(const float* from, void* to, DType dtype, std::int64_t count) {
  visit_narrow(dtype, [&]<class T>() {
    FOVEAL_DISPATCH(kNarrow<T>)(from, static_cast<T*>(to), count);
  });
}

}  // namespace foveal::simd
#endif

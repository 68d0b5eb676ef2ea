#include "image/blend.h"

#include <algorithm>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/blend.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"
#include "simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

// A quarter of each 16-byte block, in the order that pack_bytes restores.
template <int kQuarter>
HWY_INLINE F32 widen(U8 bytes) {
  constexpr std::int32_t kFirst = static_cast<std::int32_t>(0x80808000) + 4 * kQuarter;
  alignas(16) static constexpr std::int32_t kPicks[] = {kFirst, kFirst + 1, kFirst + 2, kFirst + 3};
  return hn::ConvertTo(kF32, hn::TableLookupBytesOr0(bytes, hn::LoadDup128(kI32, kPicks)));
}

template <int kQuarter>
HWY_INLINE I32 blend_quarter(U8 first, U8 second, F32 alpha) {
  const F32 start = widen<kQuarter>(first);
  return truncate(start + alpha * (widen<kQuarter>(second) - start));
}

HWY_INLINE U8 blend_vector(U8 first, U8 second, F32 alpha) {
  return simd::HWY_NAMESPACE::pack_bytes(
      blend_quarter<0>(first, second, alpha), blend_quarter<1>(first, second, alpha),
      blend_quarter<2>(first, second, alpha), blend_quarter<3>(first, second, alpha));
}

// From 256 on, any difference saturates.
HWY_INLINE F32 bounded(float alpha) { return hn::Set(kF32, std::clamp(alpha, -256.0F, 256.0F)); }

void blend_bytes(const std::uint8_t* first, const std::uint8_t* second, float alpha,
                 std::uint8_t* to, std::int64_t count) {
  const F32 weight = bounded(alpha);
  map_bytes([&](U8 a, U8 b) HWY_ATTR { return blend_vector(a, b, weight); }, count, to, first,
            second);
}

void blend_with_flat(const Pixel& first, const std::uint8_t* second, float alpha, std::uint8_t* to,
                     std::int64_t count) {
  const F32 weight = bounded(alpha);
  const U8 flat = repeat_pixel(first);
  map_bytes([&](U8 b) HWY_ATTR { return blend_vector(flat, b, weight); }, count, to, second);
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

constexpr double kNanosecondsPerBlendedByte = 0.1;

void blend(const Pixels& first, const Pixels& second, float alpha, const MutablePixels& to,
           const Context& context) {
  const auto run = [&](std::int64_t count, const std::uint8_t* a, const std::uint8_t* b,
                       std::uint8_t* out) {
    FOVEAL_DISPATCH(blend_bytes)(a, b, alpha, out, count * to.step);
  };
  for_each_run(context, kNanosecondsPerBlendedByte * to.step, run, first, second, to);
}

void blend(const Pixel& first, const Pixels& second, float alpha, const MutablePixels& to,
           const Context& context) {
  const auto run = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    FOVEAL_DISPATCH(blend_with_flat)(first, in, alpha, out, count * to.step);
  };
  for_each_run(context, kNanosecondsPerBlendedByte * to.step, run, second, to);
}

}  // namespace foveal::image
#endif

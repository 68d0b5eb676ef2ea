#include "image/repack.h"

#include <algorithm>
#include <cstring>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/repack.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A vector holds a pixel in each 32-bit lane, and so four in each block of 16 bytes.
constexpr hn::ScalableTag<std::uint8_t> kBytes;
constexpr hn::ScalableTag<std::int32_t> kPixels;
constexpr hn::Full128<std::uint8_t> kBlock;
constexpr std::int64_t kPixelsPerVector = hn::MaxLanes(kPixels);
static_assert(kPixelsPerVector <= 8, "A vector is loaded and stored as one block, or as two");

using Bytes = hn::Vec<decltype(kBytes)>;

// Four packed pixels leave four bytes of a block over, which reach into the next two pixels.
constexpr std::int64_t kOverhang = 2;

// The fourth byte of each lane has any value.
template <int kStep>
HWY_INLINE Bytes load_pixels(const std::uint8_t* from) {
  if constexpr (kStep == 4) {
    return hn::LoadU(kBytes, from);
  } else if constexpr (kStep == 3) {
    alignas(16) static constexpr std::uint8_t kSpread[16] = {0, 1, 2, 2, 3, 4,  5,  5,
                                                             6, 7, 8, 8, 9, 10, 11, 11};
#if HWY_MAX_BYTES > 16
    const Bytes packed = hn::Combine(kBytes, hn::LoadU(kBlock, from + 12), hn::LoadU(kBlock, from));
#else
    const Bytes packed = hn::LoadU(kBlock, from);
#endif
    return hn::TableLookupBytes(packed, hn::LoadDup128(kBytes, kSpread));
  } else {
    alignas(16) static constexpr std::uint8_t kRepeat[16] = {0, 0, 0, 0, 4,  4,  4,  4,
                                                             8, 8, 8, 8, 12, 12, 12, 12};
    const hn::Rebind<std::uint8_t, decltype(kPixels)> greys;
    return hn::TableLookupBytes(hn::BitCast(kBytes, hn::PromoteTo(kPixels, hn::LoadU(greys, from))),
                                hn::LoadDup128(kBytes, kRepeat));
  }
}

HWY_INLINE void store_packed(Bytes pixels, std::uint8_t* to) {
  alignas(16) static constexpr std::uint8_t kPack[16] = {0,  1,  2,  4,  5, 6, 8, 9,
                                                         10, 12, 13, 14, 0, 0, 0, 0};
  const Bytes packed = hn::TableLookupBytes(pixels, hn::LoadDup128(kBytes, kPack));
#if HWY_MAX_BYTES > 16
  hn::StoreU(hn::LowerHalf(kBlock, packed), kBlock, to);
  hn::StoreU(hn::UpperHalf(kBlock, packed), kBlock, to + 12);
#else
  hn::StoreU(packed, kBlock, to);
#endif
}

// Calls vector(x) for as much of a row as it may touch, and then scalar(x) for each pixel left.
template <bool kOverhangs>
HWY_INLINE void for_each_pixel(std::int64_t count, const auto& vector, const auto& scalar) {
  const std::int64_t last = count - kPixelsPerVector - (kOverhangs ? kOverhang : 0);
  std::int64_t x = 0;
  if (last >= 0) {
    for (; x < last; x += kPixelsPerVector) vector(x);
    vector(last);  // It overlaps the one before it.
    x = last + kPixelsPerVector;
  }
#pragma GCC unroll 1
  for (; x < count; ++x) scalar(x);
}

template <int kFrom, int kTo>
void repack_as(const std::uint8_t* from, std::uint8_t* to, std::int64_t count, std::uint8_t spare) {
  const auto vector = [&](std::int64_t x) HWY_ATTR {
    const Bytes pixels = load_pixels<kFrom>(from + x * kFrom);
    if constexpr (kTo == 3) return store_packed(pixels, to + x * kTo);
    const auto colours = hn::And(hn::BitCast(kPixels, pixels), hn::Set(kPixels, 0xFFFFFF));
    const auto spares = hn::ShiftLeft<24>(hn::Set(kPixels, spare));
    hn::StoreU(hn::BitCast(kBytes, hn::Or(colours, spares)), kBytes, to + x * kTo);
  };
  const auto scalar = [&](std::int64_t x) HWY_ATTR {
    for (int c = 0; c < 3; ++c) to[x * kTo + c] = from[x * kFrom + (kFrom == 1 ? 0 : c)];
    if constexpr (kTo == 4) to[x * kTo + 3] = spare;
  };
  for_each_pixel<kFrom == 3 || kTo == 3>(count, vector, scalar);
}

template <int kFrom, int kPlanes>
void unit_planes_as(const std::uint8_t* from, float* to, std::int64_t plane_stride,
                    std::int64_t count) {
  const hn::ScalableTag<float> d;
  // With a fused add, two terms of 1 / 255 give the rounded quotient for all 256 samples.
  constexpr float kReciprocal = 1.0F / 255.0F;
  constexpr auto kRemainder = static_cast<float>(1.0 / 255.0 - kReciprocal);
  const auto vector = [&](std::int64_t x) HWY_ATTR {
    auto pixels = hn::BitCast(kPixels, load_pixels<kFrom>(from + x * kFrom));
    for (int c = 0; c < kPlanes; ++c, pixels = hn::ShiftRight<8>(pixels)) {
      const auto value = hn::ConvertTo(d, hn::And(pixels, hn::Set(kPixels, 0xFF)));
      const auto unit = HWY_NATIVE_FMA ? hn::MulAdd(value, hn::Set(d, kReciprocal),
                                                    hn::Mul(value, hn::Set(d, kRemainder)))
                                       : hn::Div(value, hn::Set(d, 255.0F));
      hn::StoreU(unit, d, to + c * plane_stride + x);
    }
  };
  const auto scalar = [&](std::int64_t x) HWY_ATTR {
    for (int c = 0; c < kPlanes; ++c) {
      to[c * plane_stride + x] =
          static_cast<float>(from[x * kFrom + (kFrom == 1 ? 0 : c)]) / 255.0F;
    }
  };
  for_each_pixel<kFrom == 3>(count, vector, scalar);
}

}  // namespace

void repack_row(const std::uint8_t* from, int from_step, std::uint8_t* to, int to_step,
                std::int64_t count, std::uint8_t spare) {
  const auto kernel = to_step == 3 ? (from_step == 1 ? repack_as<1, 3> : repack_as<4, 3>)
                                   : (from_step == 1 ? repack_as<1, 4> : repack_as<3, 4>);
  kernel(from, to, count, spare);
}

void unit_planes_row(const std::uint8_t* from, int from_step, float* to, std::int64_t plane_stride,
                     int planes, std::int64_t count) {
  const auto kernel = planes == 1      ? unit_planes_as<1, 1>
                      : from_step == 1 ? unit_planes_as<1, 3>
                      : from_step == 3 ? unit_planes_as<3, 3>
                                       : unit_planes_as<4, 3>;
  kernel(from, to, plane_stride, count);
}

}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

void repack(const std::uint8_t* from, int from_step, std::uint8_t* to, int to_step,
            std::int64_t count, std::uint8_t spare) {
  if (from_step == to_step) {
    std::memcpy(to, from, static_cast<std::size_t>(count * to_step));
  } else {
    FOVEAL_DISPATCH(repack_row)(from, from_step, to, to_step, count, spare);
  }
}

void unit_planes(const std::uint8_t* from, int from_step, float* to, std::int64_t plane_stride,
                 int planes, std::int64_t count) {
  FOVEAL_DISPATCH(unit_planes_row)(from, from_step, to, plane_stride, planes, count);
}

}  // namespace foveal::image
#endif

// What the kernels on uint8 pixels share.

#if defined(FOVEAL_IMAGE_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_IMAGE_VECTORS_INL_H_
#undef FOVEAL_IMAGE_VECTORS_INL_H_
#else
#define FOVEAL_IMAGE_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstdint>
#include <cstring>

#include "image/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little, "a pixel's first byte is its lowest");

inline constexpr hn::ScalableTag<std::uint8_t> kU8;
inline constexpr hn::ScalableTag<std::int32_t> kI32;
inline constexpr hn::ScalableTag<float> kF32;

using U8 = hn::Vec<decltype(kU8)>;
using I32 = hn::Vec<decltype(kI32)>;
using F32 = hn::Vec<decltype(kF32)>;

inline constexpr std::int64_t kVectorBytes = hn::MaxLanes(kU8);

HWY_INLINE U8 repeat_pixel(const Pixel& pixel) {
  return hn::BitCast(kU8, hn::Set(kI32, std::bit_cast<std::int32_t>(pixel)));
}

// Towards zero. Highway's own conversion spends three more instructions on saturating, which
// positive values must not need here.
HWY_INLINE I32 truncate(F32 value) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_cvttps_epi32(value.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvttps_epi32(value.raw)};
#elif HWY_TARGET == HWY_SSE4
  return {_mm_cvttps_epi32(value.raw)};
#else
  return hn::ConvertTo(kI32, value);
#endif
}

// Up to a vector of bytes, with zeros after them.
HWY_INLINE U8 load_first(const std::uint8_t* from, std::int64_t count) {
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(kU8, count), kU8, from);
#else
  std::uint8_t padded[kVectorBytes] = {};
  std::memcpy(padded, from, count);
  return hn::LoadU(kU8, padded);
#endif
}

template <class D>
HWY_INLINE void store_first(hn::Vec<D> bytes, D d, std::uint8_t* to, std::int64_t count) {
  if (HWY_LIKELY(count >= static_cast<std::int64_t>(hn::MaxLanes(d)))) {
    return hn::StoreU(bytes, d, to);
  }
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(bytes, hn::FirstN(d, count), d, to);
#else
  std::uint8_t all[kVectorBytes];
  hn::StoreU(bytes, d, all);
  std::memcpy(to, all, count);
#endif
}

// to = map(from...) on `count` bytes, a vector at a time. `to` may be one of `from`.
template <class Map, class... Bytes>
HWY_INLINE void map_bytes(const Map& map, std::int64_t count, std::uint8_t* to,
                          const Bytes*... from) {
  std::int64_t i = 0;
  for (; i + kVectorBytes <= count; i += kVectorBytes) {
    hn::StoreU(map(hn::LoadU(kU8, from + i)...), kU8, to + i);
  }
  if (i < count) store_first(map(load_first(from + i, count - i)...), kU8, to + i, count - i);
}

}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "image/hsv.h"

#include <algorithm>

#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/hsv.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

struct Hsv {
  I32 hue;
  I32 saturation;
  I32 value;
};

template <int kIndex>
HWY_INLINE I32 byte_of(I32 pixels) {
  return hn::ShiftRight<8 * kIndex>(pixels) & hn::Set(kI32, 0xFF);
}

HWY_INLINE F32 real(I32 whole) { return hn::ConvertTo(kF32, whole); }

// Pillow truncates, so a hue that should be whole depends on how each step before it has rounded.
// These steps round as its mixture of float32 and float64 does, for every colour.
HWY_INLINE Hsv to_hsv(I32 pixels) {
  const I32 red = byte_of<0>(pixels);
  const I32 green = byte_of<1>(pixels);
  const I32 blue = byte_of<2>(pixels);
  const I32 most = hn::Max(hn::Max(red, green), blue);
  const I32 least = hn::Min(hn::Min(red, green), blue);
  const I32 one = hn::Set(kI32, 1);

  // The hue lies within a sixth of a turn of the largest channel's, towards the second largest.
  const auto is_red = red == most;
  const auto is_green = green == most;
  const I32 centre =
      hn::IfThenZeroElse(is_red, hn::IfThenElse(is_green, hn::Set(kI32, 2), hn::Set(kI32, 4)));
  const I32 lead =
      hn::IfThenElse(is_red, green - blue, hn::IfThenElse(is_green, blue - red, red - green));
  const I32 behind = hn::BroadcastSignBit(lead);
  const I32 chroma = most - least;
  const I32 divisor = hn::Max(chroma, one);  // Grey has the hue of red.
  const F32 distance = real(divisor - hn::Abs(lead)) / real(divisor);
  const F32 sixths = real(centre + (behind | one)) -
                     hn::Xor(distance, hn::BitCast(kF32, hn::ShiftLeft<31>(behind)));
  const F32 turn = sixths / hn::Set(kF32, 6);
  const F32 wrapped = turn + hn::IfThenElseZero(turn < hn::Zero(kF32), hn::Set(kF32, 1));

  const F32 scale = hn::Set(kF32, 255);
  return {truncate(wrapped * scale), truncate(real(chroma) / real(hn::Max(most, one)) * scale),
          most};
}

// Pillow rounds here, and none of its errors crosses a half, so its results are the exact ones.
HWY_INLINE I32 to_rgb(const Hsv& hsv) {
  const F32 full = hn::Set(kF32, 255);
  const F32 half = hn::Set(kF32, 0.5F);
  const F32 position = real(hsv.hue) * hn::Set(kF32, 6);
  const I32 sector = truncate((position + half) * hn::Set(kF32, 1.0F / 255));
  // The distance to the nearest secondary colour: those lie at the odd multiples of 255.
  const F32 distance = hn::Abs(hn::NegMulAdd(real(sector | hn::Set(kI32, 1)), full, position));

  const F32 chroma = real(hsv.value) * real(hsv.saturation);
  const F32 rounder = hn::Set(kF32, 0x1p23F);  // A sum with it holds the nearest integer.
  const auto below_value = [&](F32 drop) HWY_ATTR {
    return (hsv.value - hn::BitCast(kI32, drop + rounder)) & hn::Set(kI32, 0xFF);
  };
  const I32 least = below_value(chroma * hn::Set(kF32, 1.0F / 255));
  const I32 middle = below_value(chroma * distance * hn::Set(kF32, 1.0F / (255 * 255)));
  const I32 sorted = hsv.value | hn::ShiftLeft<8>(middle) | hn::ShiftLeft<16>(least);

  // Which of those red is in each sector. Green is four sectors on, and blue two. The last entry
  // is for the spare byte.
  alignas(16) static constexpr std::uint8_t kRanks[16] = {0, 1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 3};
  alignas(16) static constexpr std::int32_t kStarts[] = {0, 0x04040404, 0x08080808, 0x0C0C0C0C};
  const I32 places = sector * hn::Set(kI32, 0x010101) + hn::Set(kI32, 0x0B020400);
  const I32 ranks = hn::TableLookupBytes(hn::LoadDup128(kU8, kRanks), places);
  return hn::TableLookupBytes(sorted, ranks + hn::LoadDup128(kI32, kStarts));
}

template <class Map>
HWY_INLINE void map_colors(const Map& map, std::int64_t count, const std::uint8_t* from,
                           std::uint8_t* to, bool keeps_spare = true) {
  const I32 spare = hn::Set(kI32, keeps_spare ? ~0xFFFFFF : 0);
  const auto map_vector = [&](U8 bytes) HWY_ATTR {
    const I32 pixels = hn::BitCast(kI32, bytes);
    return hn::BitCast(kU8, hn::OrAnd(map(pixels), pixels, spare));
  };
  map_bytes(map_vector, 4 * count, to, from);
}

HWY_FLATTEN void rgb_to_hsv_run(std::int64_t count, const std::uint8_t* from, std::uint8_t* to) {
  const auto convert = [](I32 pixels) HWY_ATTR {
    const Hsv hsv = to_hsv(pixels);
    return hsv.hue | hn::ShiftLeft<8>(hsv.saturation) | hn::ShiftLeft<16>(hsv.value);
  };
  map_colors(convert, count, from, to);
}

HWY_FLATTEN void hsv_to_rgb_run(std::int64_t count, const std::uint8_t* from, std::uint8_t* to,
                                std::uint8_t shift, bool keeps_spare) {
  const auto convert = [=](I32 pixels) HWY_ATTR {
    return to_rgb(
        {byte_of<0>(pixels + hn::Set(kI32, shift)), byte_of<1>(pixels), byte_of<2>(pixels)});
  };
  map_colors(convert, count, from, to, keeps_spare);
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

constexpr double kNanosecondsPerConversion = 0.6;

void rgb_to_hsv(const Pixels& from, const MutablePixels& to, const Context& context) {
  for_each_run(context, kNanosecondsPerConversion, FOVEAL_DISPATCH_AVX512(rgb_to_hsv_run), from,
               to);
}

void hsv_to_rgb(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto run = [](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    FOVEAL_DISPATCH_AVX512(hsv_to_rgb_run)(count, in, out, 0, true);
  };
  for_each_run(context, kNanosecondsPerConversion, run, from, to);
}

void shift_hue(const Pixels& from, std::uint8_t shift, const MutablePixels& to,
               const Context& context) {
  // Two short loops over a piece in the cache overlap more of their work than one long one.
  constexpr std::int64_t kPiece = 1024;
  const auto run = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    for (std::int64_t x = 0; x < count; x += kPiece) {
      const std::int64_t length = std::min(kPiece, count - x);
      FOVEAL_DISPATCH_AVX512(rgb_to_hsv_run)(length, in + 4 * x, out + 4 * x);
      FOVEAL_DISPATCH_AVX512(hsv_to_rgb_run)(length, out + 4 * x, out + 4 * x, shift, false);
    }
  };
  for_each_run(context, 2 * kNanosecondsPerConversion, run, from, to);
}

}  // namespace foveal::image
#endif

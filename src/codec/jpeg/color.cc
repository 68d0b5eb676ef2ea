#include "codec/jpeg/color.h"

#include <array>
#include <cstring>

#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/color.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codec/jpeg/upsample-inl.h"
#include "codec/jpeg/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

constexpr std::size_t kPixels = 2 * kLanes;
static_assert(kPixels < kLinePadding);

template <class V>
struct Rgb {
  V red;
  V green;
  V blue;
};

// libjpeg-turbo has 16 fractional bits. These weights have 15, and round the same for all samples.
HWY_INLINE Rgb<Words> to_rgb(Words luma, Words cb, Words cr) {
  const auto green = [](Words pairs) HWY_ATTR {
    return hn::ShiftRight<15>(add_weighted(hn::Set(kSums, 1 << 14), pairs, -11277, -23401));
  };
  return {hn::Add(hn::Add(luma, cr), hn::MulFixedPoint15(cr, splat(13173))),
          hn::Add(luma, narrow(green(pair_up<false>(cb, cr)), green(pair_up<true>(cb, cr)))),
          hn::Add(hn::Add(luma, cb), hn::MulFixedPoint15(cb, splat(25297)))};
}

template <int kChannels>
HWY_INLINE void store_pixels(const Rgb<Bytes>& rgb, std::uint8_t* to) {
  if constexpr (kChannels == 3) {
    hn::StoreInterleaved3(rgb.red, rgb.green, rgb.blue, kBytes, to);
  } else {
    hn::StoreInterleaved4(rgb.red, rgb.green, rgb.blue, hn::Set(kBytes, 255), kBytes, to);
  }
}

#if HWY_TARGET == HWY_AVX3

// For each byte of the pixels, the lane of clamp_to_bytes that has it. Green's come after red's.
template <int kChannels>
alignas(64) constexpr auto kPixelLanes = [] {
  std::array<std::uint8_t, kChannels * kPixels> lanes{};
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const std::size_t x = i / kChannels;
    lanes[i] = x / 16 * 16 + x % 2 * 8 + x % 16 / 2 + (i % kChannels == 1 ? kPixels : 0);
  }
  return lanes;
}();

// Stores the pixels of `a` and `b` in turn.
template <int kChannels>
HWY_INLINE void store_alternating(const Rgb<Words>& a, const Rgb<Words>& b, std::uint8_t* to) {
  const __m512i red = clamp_to_bytes(a.red, b.red).raw;
  const __m512i green = clamp_to_bytes(a.green, b.green).raw;
  const __m512i blue = clamp_to_bytes(a.blue, b.blue).raw;
#pragma GCC unroll 4
  for (int i = 0; i < kChannels; ++i) {
    constexpr std::uint64_t kEveryThird = 0x9249249249249249;
    const __mmask64 is_blue = kChannels == 3 ? kEveryThird << (2 - i) : 0x4444444444444444;
    const __m512i lanes = hn::LoadU(kBytes, &kPixelLanes<kChannels>[i * kPixels]).raw;
    Bytes pixels{_mm512_mask_permutexvar_epi8(_mm512_permutex2var_epi8(red, lanes, green), is_blue,
                                              lanes, blue)};
    if (kChannels == 4) pixels = hn::Or(pixels, hn::BitCast(kBytes, hn::Set(kSums, 0xFF << 24)));
    hn::StoreU(pixels, kBytes, to + i * kPixels);
  }
}

#else

HWY_INLINE Bytes clamp_and_merge(Words first, Words second) {
  alignas(16) static constexpr std::uint8_t kOrder[16] = {0, 8,  1, 9,  2, 10, 3, 11,
                                                          4, 12, 5, 13, 6, 14, 7, 15};
  return hn::TableLookupBytes(clamp_to_bytes(first, second), hn::LoadDup128(kBytes, kOrder));
}

template <int kChannels>
HWY_INLINE void store_alternating(const Rgb<Words>& a, const Rgb<Words>& b, std::uint8_t* to) {
  store_pixels<kChannels>({clamp_and_merge(a.red, b.red), clamp_and_merge(a.green, b.green),
                           clamp_and_merge(a.blue, b.blue)},
                          to);
}

#endif

// Writes whole vectors from pixel `first` on, until it has at least `count`.
template <int kChannels, bool kIsOdd, class Chroma>
HWY_NOINLINE void convert_vectors(const std::uint8_t* luma, const Chroma blue, const Chroma red,
                                  std::size_t first, std::size_t count, std::uint8_t* to) {
  for (std::size_t x = first; x < first + count; x += kPixels, to += kPixels * kChannels) {
    const Alternating y = load_alternating(luma + x);
    const Alternating cb = blue.template at<kIsOdd>(x);
    const Alternating cr = red.template at<kIsOdd>(x);
    store_alternating<kChannels>(to_rgb(y.first, cb.first, cr.first),
                                 to_rgb(y.second, cb.second, cr.second), to);
  }
}

// Covers `count` pixels with calls of write(first, count, to), which writes whole vectors.
template <int kChannels, class Write>
HWY_INLINE void write_row(std::size_t first, std::size_t count, std::uint8_t* to,
                          const Write& write) {
  if (count < kPixels) {
    std::uint8_t vector[kPixels * kChannels];
    write(first, kPixels, vector);
    std::memcpy(to, vector, count * kChannels);
    return;
  }
  write(first, count - count % kPixels, to);
  const std::size_t last = count - kPixels;
  if (count % kPixels != 0) write(first + last, kPixels, to + last * kChannels);
}

template <int kChannels, class Chroma>
void convert_color(const SampleLines& lines, std::size_t first, std::size_t count,
                   std::uint8_t* pixels) {
  const Chroma blue(lines, 0);
  const Chroma red(lines, 1);
  write_row<kChannels>(
      first, count, pixels, [&](std::size_t x, std::size_t n, std::uint8_t* to) HWY_ATTR {
        constexpr bool kMindsParity = std::is_same_v<Chroma, HalvedChroma>;
        if (x % 2 != 0)
          return convert_vectors<kChannels, kMindsParity>(lines.luma, blue, red, x, n, to);
        convert_vectors<kChannels, false>(lines.luma, blue, red, x, n, to);
      });
}

template <int kChannels>
void convert(const SampleLines& lines, std::size_t first, std::size_t count, std::uint8_t* pixels) {
  if (lines.is_width_halved)
    return convert_color<kChannels, HalvedChroma>(lines, first, count, pixels);
  if (lines.chroma_count > 0)
    return convert_color<kChannels, FullChroma>(lines, first, count, pixels);
  const std::uint8_t* const luma = lines.luma;
  write_row<kChannels>(first, count, pixels,
                       [&](std::size_t x, std::size_t n, std::uint8_t* to) HWY_ATTR {
                         for (std::size_t i = 0; i < n; i += kPixels) {
                           const Bytes gray = hn::LoadU(kBytes, luma + x + i);
                           store_pixels<kChannels>({gray, gray, gray}, to + i * kChannels);
                         }
                       });
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

void convert_lines(const SampleLines& lines, std::int64_t first, std::int64_t count,
                   image::PixelFormat format, std::uint8_t* pixels) {
  if (format == image::PixelFormat::kRgb) {
    return FOVEAL_DISPATCH_AVX512(convert<3>)(lines, first, count, pixels);
  }
  FOVEAL_DISPATCH_AVX512(convert<4>)(lines, first, count, pixels);
}

}  // namespace foveal::codec::jpeg
#endif

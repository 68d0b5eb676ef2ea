#include "codec/jpeg/color.h"

#include <cstring>

#include "simd/dispatch.h"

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
  const auto green = [](Words pairs) {
    return hn::ShiftRight<15>(hn::Add(weigh(pairs, -11277, -23401), hn::Set(kSums, 1 << 14)));
  };
  return {hn::Add(hn::Add(luma, cr), hn::MulFixedPoint15(cr, splat(13173))),
          hn::Add(luma, narrow(green(pair_up<false>(cb, cr)), green(pair_up<true>(cb, cr)))),
          hn::Add(hn::Add(luma, cb), hn::MulFixedPoint15(cb, splat(25297)))};
}

HWY_INLINE Bytes clamp_and_merge(Words first, Words second) {
  alignas(16) static constexpr std::uint8_t kOrder[16] = {0, 8,  1, 9,  2, 10, 3, 11,
                                                          4, 12, 5, 13, 6, 14, 7, 15};
  return hn::TableLookupBytes(clamp_to_bytes(first, second), hn::LoadDup128(kBytes, kOrder));
}

template <int kChannels>
HWY_INLINE void store_pixels(const Rgb<Bytes>& rgb, std::uint8_t* to) {
  if constexpr (kChannels == 3) {
    hn::StoreInterleaved3(rgb.red, rgb.green, rgb.blue, kBytes, to);
  } else {
    hn::StoreInterleaved4(rgb.red, rgb.green, rgb.blue, hn::Set(kBytes, 255), kBytes, to);
  }
}

// Writes whole vectors from pixel `first` on, until it has at least `count`.
template <int kChannels, bool kIsOdd, class Chroma>
HWY_NOINLINE void convert_vectors(const std::uint8_t* luma, const Chroma blue, const Chroma red,
                                  std::size_t first, std::size_t count, std::uint8_t* to) {
  for (std::size_t x = first; x < first + count; x += kPixels, to += kPixels * kChannels) {
    const Alternating y = load_alternating(luma + x);
    const Alternating cb = blue.template at<kIsOdd>(x);
    const Alternating cr = red.template at<kIsOdd>(x);
    const Rgb<Words> a = to_rgb(y.first, cb.first, cr.first);
    const Rgb<Words> b = to_rgb(y.second, cb.second, cr.second);
    store_pixels<kChannels>({clamp_and_merge(a.red, b.red), clamp_and_merge(a.green, b.green),
                             clamp_and_merge(a.blue, b.blue)},
                            to);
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
  write_row<kChannels>(first, count, pixels, [&](std::size_t x, std::size_t n, std::uint8_t* to) {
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
  write_row<kChannels>(first, count, pixels, [&](std::size_t x, std::size_t n, std::uint8_t* to) {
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
    return FOVEAL_DISPATCH(convert<3>)(lines, first, count, pixels);
  }
  FOVEAL_DISPATCH(convert<4>)(lines, first, count, pixels);
}

}  // namespace foveal::codec::jpeg
#endif

// Chroma at each pixel. T.81 leaves the method open; this is libjpeg-turbo's "fancy" one, which
// weighs the nearer of two samples by 3/4 along each axis.

#if defined(FOVEAL_CODEC_JPEG_UPSAMPLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_CODEC_JPEG_UPSAMPLE_INL_H_
#undef FOVEAL_CODEC_JPEG_UPSAMPLE_INL_H_
#else
#define FOVEAL_CODEC_JPEG_UPSAMPLE_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "codec/jpeg/color.h"
#include "codec/jpeg/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {

// The samples of 2 * kLanes pixels in a row: of every other one from the first, and from the
// second.
struct Alternating {
  Words first;
  Words second;
};

HWY_INLINE Alternating load_alternating(const std::uint8_t* samples) {
  const Words pairs = hn::BitCast(kWords, hn::LoadU(kBytes, samples));
  return {hn::And(pairs, splat(0xFF)), shift_right_unsigned<8>(pairs)};
}

// Both kinds of chroma give the samples from pixel x on, less 128.
class FullChroma {
 public:
  HWY_INLINE FullChroma(const SampleLines& lines, int component)
      : samples_(lines.chroma[component].nearer) {}

  template <bool kIsOdd>
  HWY_INLINE Alternating at(std::size_t x) const {
    const auto [first, second] = load_alternating(samples_ + x);
    return {hn::Sub(first, splat(128)), hn::Sub(second, splat(128))};
  }

 private:
  const std::uint8_t* samples_;
};

class HalvedChroma {
 public:
  // Blends the two lines. The samples at their ends stand in for those beyond.
  HWY_INLINE HalvedChroma(const SampleLines& lines, int component)
      : blended_(lines.chroma[component].blended) {
    const hn::Rebind<std::uint8_t, decltype(kWords)> d;
    const auto [nearer, farther, blended] = lines.chroma[component];
    const std::int64_t count = lines.chroma_count;
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const Words sum = hn::Add(hn::Mul(hn::PromoteTo(kWords, hn::LoadU(d, nearer + i)), splat(3)),
                                hn::PromoteTo(kWords, hn::LoadU(d, farther + i)));
      hn::Store(sum, kWords, blended + i);
    }
    blended[-1] = static_cast<std::int16_t>(3 * nearer[0] + farther[0]);
    blended[count] = static_cast<std::int16_t>(3 * nearer[count - 1] + farther[count - 1]);
    // Halves round up and down in turn, and the other way round if only the width is halved.
    biases_[0] = (lines.is_height_halved ? 8 : 4) - 16 * 128;
    biases_[1] = (lines.is_height_halved ? 7 : 8) - 16 * 128;
  }

  template <bool kIsOdd>
  HWY_INLINE Alternating at(std::size_t x) const {
    const std::int16_t* const middle = blended_ + x / 2;
    const Words left = hn::LoadU(kWords, middle - 1);
    const Words centre = hn::LoadU(kWords, middle);
    const Words right = hn::LoadU(kWords, middle + 1);
    if constexpr (kIsOdd) return {blend(centre, right, 1), blend(right, centre, 0)};
    return {blend(centre, left, 0), blend(centre, right, 1)};
  }

 private:
  HWY_INLINE Words blend(Words nearer, Words farther, int parity) const {
    return hn::ShiftRight<4>(
        hn::Add(hn::Mul(nearer, splat(3)), hn::Add(farther, splat(biases_[parity]))));
  }

  const std::int16_t* blended_;
  int biases_[2];
};

}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Blending interleaved uint8 pixels with AVX-512, with one output pixel in each lane.

#include <algorithm>
#include <array>
#include <bit>

#include "sampling/cpu/kernels/wide.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/wide_bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/wide_blend-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<std::uint8_t> kU8;

// That byte of each of two words that follow each other.
HWY_INLINE Floats byte_of(const Pair& words, int byte) {
  const auto pick = hn::Iota(kI32, 0) * hn::Set(kI32, 4) & hn::Set(kI32, 15);
  return hn::ConvertTo(kF32, hn::TableLookupBytesOr0(hn::BitCast(kI32, words[byte / 4]),
                                                     pick + hn::Set(kI32, -0x100 + byte % 4)));
}

// For both rows of a patch's windows, the words that start with their two pixels.
template <int kChannels>
HWY_INLINE std::array<Pair, 2> pick_pixels(const std::uint8_t* patch, std::ptrdiff_t stride,
                                           const std::int32_t* columns, __mmask16 lower) {
  const auto left =
      hn::Load(kI32, columns) * hn::Set(kI32, kChannels * 0x01010101) + hn::Set(kI32, 0x03020100);
  const auto right = left + hn::Set(kI32, kChannels * 0x01010101);
  Pair rows[3];
#pragma GCC unroll 3
  for (int y = 0; y < 3; ++y, patch += stride) {
    const __m512i first = _mm512_loadu_si512(patch);
    const __m512i second =
        kChannels == 4
            ? _mm512_loadu_si512(patch + 64)
            : hn::ZeroExtendVector(kU8, hn::LoadU(hn::Full256<std::uint8_t>(), patch + 64)).raw;
    rows[y] = {Floats{_mm512_castsi512_ps(_mm512_permutex2var_epi8(first, left.raw, second))},
               Floats{_mm512_castsi512_ps(_mm512_permutex2var_epi8(first, right.raw, second))}};
  }
  return {Pair{select(lower, rows[1][0], rows[0][0]), select(lower, rows[1][1], rows[0][1])},
          Pair{select(lower, rows[2][0], rows[1][0]), select(lower, rows[2][1], rows[1][1])}};
}

// For each byte of the result, the lane that has it, in the second vector for odd channels.
template <int kChannels>
constexpr std::array<std::uint8_t, 64> kInterleaving = [] {
  std::array<std::uint8_t, 64> from{};
  for (int i = 0; i < kWideLanes * kChannels; ++i)
    from[i] = static_cast<std::uint8_t>(i % kChannels % 2 * 64 + i / kChannels * 4);
  return from;
}();

template <int kChannels>
void blend_bytes(const WideWindows& windows, const Lattice& lattice, const Transfer& given) {
  using Channels = std::array<Floats, kChannels>;
  const Transfer transfer = given;  // The stores cannot change this copy.
  const std::ptrdiff_t stride = lattice.stride[1];
  const auto* image = static_cast<const std::uint8_t*>(transfer.from);
  for_each_vector<2>(windows, [&](std::ptrdiff_t i, const Vector& vector) FOVEAL_LAMBDA {
    const std::int32_t* offsets = windows.offset + i;
    const Floats fractions[] = {hn::Load(kF32, windows.fraction[0] + i),
                                hn::Load(kF32, windows.fraction[1] + i)};
    // The second pixel starts at byte `second` of each row's words.
    const auto blend = [&]<bool kIsEdge>(const std::array<Pair, 2>& rows,
                                         int second) FOVEAL_LAMBDA {
      return blend_windows<4 * kChannels, 2, kIsEdge>(vector, fractions, [&](int k) FOVEAL_LAMBDA {
        return byte_of(rows[k / 2 % 2], k % 2 * second + k / 4);
      });
    };
    Channels sums{};
    if (vector.kind == Kind::kPatch) {
      prefetch(image + vector.patch, transfer.ahead + kCacheLineBytes);
      sums = blend.template operator()<false>(
          pick_pixels<kChannels>(image + vector.patch, stride, offsets, vector.lower), 4);
    } else if (vector.kind == Kind::kInterior) {
      prefetch_windows(image, offsets, transfer.ahead);
      sums =
          blend.template operator()<false>(gather_pairs(image, image + stride, offsets), kChannels);
    } else if (vector.kind == Kind::kEdge) {
      // These words overlap, and so end with the second pixel.
      const auto row = [&](const std::uint8_t* base) FOVEAL_LAMBDA {
        return Pair{gather_words(base, offsets), gather_words(base + 2 * kChannels - 4, offsets)};
      };
      sums = blend.template operator()<true>({row(image), row(image + stride)}, 8 - kChannels);
    }
    // The sum is a whole number, which its lowest byte holds.
    const auto two_channels = [&](int c) FOVEAL_LAMBDA {
      const auto rounded = [&](int channel) FOVEAL_LAMBDA {
        return hn::BitCast(kU8, sums[std::min(channel, kChannels - 1)] + hn::Set(kF32, 0x1p23F))
            .raw;
      };
      return _mm512_permutex2var_epi8(
          rounded(c), hn::LoadU(kU8, kInterleaving<kChannels>.data()).raw, rounded(c + 1));
    };
    constexpr __mmask64 kLater = kChannels == 3 ? 0x924924924924 : 0xCCCCCCCCCCCCCCCC;
    std::uint8_t* out = static_cast<std::uint8_t*>(transfer.to) + i * kChannels;
    prefetch(out, transfer.run_ahead);
    _mm512_mask_storeu_epi8(out, _bzhi_u64(~0ULL, std::popcount(vector.lanes) * kChannels),
                            _mm512_mask_mov_epi8(two_channels(0), kLater, two_channels(2)));
  });
}

}  // namespace

constexpr WideBlend kBytes[2] = {blend_bytes<3>, blend_bytes<4>};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace foveal::sampling::HWY_NAMESPACE {
constexpr WideBlend kBytes[2] = {};
}  // namespace foveal::sampling::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace foveal::sampling {

WideBlend wide_bytes_kernel(std::int64_t channels) {
  return channels == 3 || channels == 4 ? FOVEAL_DISPATCH_AVX512(kBytes)[channels - 3] : nullptr;
}

}  // namespace foveal::sampling
#endif

// Blending packed pixels into planes with AVX-512, with one channel in each lane.

#include <algorithm>
#include <array>
#include <bit>

#include "sampling/cpu/kernels/wide.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/wide_packed.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/wide_blend-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// The windows of kPixels pixels from i on, with a channel in each lane.
template <int kPixels, int kAxis, bool kIsEdge>
HWY_INLINE std::array<Floats, kPixels> blend_pixels(const WideWindows& windows, std::ptrdiff_t i,
                                                    const float* image,
                                                    const std::ptrdiff_t* offsets,
                                                    const std::ptrdiff_t* strides) {
  std::array<Floats, kPixels> sums;
  if constexpr (kAxis < 0) {
    asm("" : "+r"(image));  // Or GCC keeps an address for each pixel.
#pragma GCC unroll 4
    for (int j = 0; j < kPixels; ++j) sums[j] = hn::LoadU(kF32, image + offsets[j]);
  } else {
    auto near = blend_pixels<kPixels, kAxis - 1, kIsEdge>(windows, i, image, offsets, strides);
    auto far = blend_pixels<kPixels, kAxis - 1, kIsEdge>(windows, i, image + strides[kAxis],
                                                         offsets, strides);
    if constexpr (kIsEdge) {
      const auto& inside = windows.vectors[i / kWideLanes].inside[kAxis];
      const auto all_if = [&](int k) { return std::uint16_t(-(inside[k] >> i % kWideLanes & 1)); };
      const Pair taps = move_back({all_if(0), all_if(1)}, {near[0], far[0]});
      near[0] = taps[0];
      far[0] = taps[1];
    }
    const auto fraction = [&](int j) FOVEAL_LAMBDA {
      return hn::Set(kF32, windows.fraction[kAxis][i + j]);
    };
#pragma GCC unroll 4
    for (int j = 0; j < kPixels; ++j)
      sums[j] = in_order((hn::Set(kF32, 1) - fraction(j)) * near[j]);
#pragma GCC unroll 4
    for (int j = 0; j < kPixels; ++j) sums[j] = in_order(hn::MulAdd(fraction(j), far[j], sums[j]));
  }
  return sums;
}

// Each square of pixels and channels is transposed on its way out.
void blend_and_unpack(const WideWindows& windows, const Lattice& lattice, const Transfer& given) {
  // Windows that spread over more than this are unlikely to be in the second-level cache.
  constexpr std::ptrdiff_t kCachedBytes = 256 << 10;
  constexpr int kPixels = 4;
  const Transfer transfer = given;  // The stores cannot change this copy.
  const float* image = static_cast<const float*>(transfer.from);
  const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1]};
  const bool looks_ahead =
      (windows.reach.end - windows.reach.begin) * strides[1] * 4 > kCachedBytes;
  const Sweep& sweep = transfer.sweep;
  const std::ptrdiff_t swept_apart = sweep.last_plane > 0 ? sweep.plane_bytes : sweep.pixel_bytes;
  const PlaneWriter write(transfer);
  for_each_vector<2>(windows, [&](std::ptrdiff_t i, const Vector& vector) FOVEAL_LAMBDA {
    const bool fetches = looks_ahead && i + kWideLanes < windows.count &&
                         windows.vectors[i / kWideLanes + 1].kind != Kind::kNone;
    const void* swept = sweep.from != nullptr ? sweep.line_of(i) : nullptr;
    Floats pixels[kWideLanes];
    if (vector.kind == Kind::kNone) std::fill_n(pixels, kWideLanes, hn::Zero(kF32));
#pragma GCC unroll 1
    for (int j = 0; j < kWideLanes && vector.kind != Kind::kNone; j += kPixels) {
      std::ptrdiff_t offsets[kPixels];
#pragma GCC unroll 4
      for (int k = 0; k < kPixels; ++k) offsets[k] = windows.offset[i + j + k];
      if (swept != nullptr) {
#pragma GCC unroll 4
        for (int k = 0; k < kPixels; ++k) {
          prefetch<kSecondLevelCache>(swept, 0);
          swept = address_past(swept, swept_apart);
        }
      }
      for (int k = 0; k < kPixels && fetches; ++k) {
        const float* later = image + windows.offset[i + kWideLanes + j + k];
        for (const float* row : {later, later + strides[1]}) {
          prefetch(row, 0);
          prefetch(row + strides[0], 0);
        }
      }
      const auto sums = blend_pixels<kPixels, 1, false>(windows, i + j, image, offsets, strides);
#pragma GCC unroll 4
      for (int k = 0; k < kPixels; ++k) pixels[j + k] = sums[k];
    }
    if (vector.kind == Kind::kEdge) {
      const auto& inside = vector.inside;
      const unsigned whole = inside[0][0] & inside[0][1] & inside[1][0] & inside[1][1];
      for (unsigned rest = vector.lanes & ~whole; rest != 0; rest &= rest - 1) {
        const int j = std::countr_zero(rest);
        const std::ptrdiff_t offset = windows.offset[i + j];
        pixels[j] = blend_pixels<1, 1, true>(windows, i + j, image, &offset, strides)[0];
      }
    }
    write.square(pixels, i, vector.lanes);
  });
}

}  // namespace

constexpr WideBlend kUnpacking = blend_and_unpack;

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace foveal::sampling::HWY_NAMESPACE {
constexpr WideBlend kUnpacking = nullptr;
}  // namespace foveal::sampling::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace foveal::sampling {

WideBlend wide_unpacking_kernel() { return FOVEAL_DISPATCH_AVX512(kUnpacking); }

}  // namespace foveal::sampling
#endif

// Blending planes with AVX-512, with one output pixel in each lane.

#include <array>

#include "sampling/cpu/kernels/wide.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/wide_planar.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/wide_blend-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// As tap_weights.
template <int kTaps>
HWY_INLINE std::array<Floats, kTaps> weights_of(Floats t) {
  const auto set = [](float value) FOVEAL_LAMBDA { return hn::Set(kF32, value); };
  const Floats s = set(1) - t;
  if constexpr (kTaps == 4) {
    const Floats outer = set(-0.75F) * t * s;
    const auto inner = [&](Floats u)
                           FOVEAL_LAMBDA { return (set(1.25F) * u - set(2.25F)) * u * u + set(1); };
    return {outer * s, inner(t), inner(s), outer * t};
  } else if constexpr (kTaps == 2) {
    return {s, t};
  } else {
    return {set(1)};
  }
}

// Blends the patches in kPlanes planes from `first` on, and returns that number.
template <int kTaps, int kPlanes>
HWY_NOINLINE int blend_patches(const WideWindows& windows, std::ptrdiff_t stride,
                               const Transfer& transfer, std::int64_t first) {
  const std::ptrdiff_t plane_stride = transfer.lattice_channel_stride;
  const float* planes = static_cast<const float*>(transfer.from) + first * plane_stride;
  const std::ptrdiff_t ahead = transfer.ahead;
  const std::ptrdiff_t out_stride = transfer.run_channel_stride;
  float* out = static_cast<float*>(transfer.to) + first * out_stride;
  const bool non_temporal = transfer.non_temporal;
  const Reach declined = windows.declined;
  for_each_vector<2>(windows, [&](std::ptrdiff_t i, const Vector& vector) FOVEAL_LAMBDA {
    if (kTaps == 4 ? i >= declined.begin && i < declined.end : vector.kind != Kind::kPatch) return;
    const auto weights = [&](int axis) FOVEAL_LAMBDA {
      return weights_of<kTaps>(kTaps == 1 ? hn::Zero(kF32)
                                          : hn::Load(kF32, windows.fraction[axis] + i));
    };
    const auto columns = hn::Load(kI32, windows.offset + i);
    const auto across = weights(0);
    const float* patch = planes + vector.patch;
    for (int c = 0; c < kPlanes; ++c) prefetch(patch + c * plane_stride + kWideLanes, ahead);
    std::array<Floats, kPlanes> rows[kTaps + 1];
#pragma GCC unroll 5
    for (int y = 0; y <= kTaps; ++y, patch += stride) {
      asm("" : "+r"(patch));  // Or GCC keeps an address for each row of each plane.
      Pair halves[kPlanes];
#pragma GCC unroll 3
      for (int c = 0; c < kPlanes; ++c) {
        halves[c][0] = in_order(hn::LoadU(kF32, patch + c * plane_stride));
        halves[c][1] = in_order(hn::LoadU(kF32, patch + c * plane_stride + kWideLanes));
      }
      rows[y] = weighted_sums<kPlanes>(across, [&](int k, int c) FOVEAL_LAMBDA {
        const auto at = columns + hn::Set(kI32, k);
        return Floats{_mm512_permutex2var_ps(halves[c][0].raw, at.raw, halves[c][1].raw)};
      });
    }
    const auto sums = weighted_sums<kPlanes>(weights(1), [&](int k, int c) FOVEAL_LAMBDA {
      return select(vector.lower, rows[k + 1][c], rows[k][c]);
    });
    float* at = out + i;
    asm("" : "+r"(at));
    if (non_temporal) {
#pragma GCC unroll 3
      for (int c = 0; c < kPlanes; ++c) hn::Stream(sums[c], kF32, at + c * out_stride);
    } else {
#pragma GCC unroll 3
      for (int c = 0; c < kPlanes; ++c) {
        prefetch(at + c * out_stride, transfer.run_ahead);
        hn::StoreU(sums[c], kF32, at + c * out_stride);
      }
    }
  });
  return kPlanes;
}

template <int kTaps>
void blend_all_patches(const WideWindows& windows, const Lattice& lattice,
                       const Transfer& transfer) {
  for (std::int64_t c = 0; c < transfer.channels && windows.patches > 0;) {
    c += (transfer.channels - c >= 3
              ? blend_patches<kTaps, 3>
              : blend_patches<kTaps, 1>)(windows, lattice.stride[1], transfer, c);
  }
}

// Nearest only moves bits, so floats carry any elements of their size.
template <int kTaps, int kDims>
void blend_planes(const WideWindows& windows, const Lattice& lattice, const Transfer& given) {
  if constexpr (kDims == 2) blend_all_patches<kTaps>(windows, lattice, given);
  if (windows.patches * kWideLanes == windows.count) return;
  const Transfer transfer = given;  // The stores cannot change this copy.
  const std::ptrdiff_t strides[] = {1, lattice.stride[1], lattice.stride[2]};
  const PlaneWriter write(transfer);
  for_each_vector<kDims>(windows, [&](std::ptrdiff_t i, const Vector& vector) FOVEAL_LAMBDA {
    const std::int32_t* offsets = windows.offset + i;
    Floats fractions[kDims] = {};
    for (int axis = 0; axis < kDims && kTaps > 1; ++axis)
      fractions[axis] = hn::Load(kF32, windows.fraction[axis] + i);
    const auto for_each_plane = [&](const auto& blend) FOVEAL_LAMBDA {
      const auto* plane = static_cast<const float*>(transfer.from);
      const __mmask16 lanes = vector.lanes;
#pragma GCC unroll 1
      for (std::int64_t c = 0; c < transfer.channels; ++c, plane += transfer.lattice_channel_stride)
        write(blend(plane), c, i, lanes);
    };
    const auto gather = [&]<bool kIsEdge>(const float* plane) FOVEAL_LAMBDA {
      asm("" : "+r"(offsets));  // Or GCC copies them for each vector.
      prefetch_windows(plane, offsets, transfer.ahead);
      if constexpr (kTaps == 1) {
        const Floats words = gather_words(plane, offsets);
        return kIsEdge ? select(vector.inside[0][0], words, hn::Zero(kF32)) : words;
      } else {
        std::array<Pair, 2> slices[kDims - 1];
#pragma GCC unroll 2
        for (int z = 0; z < kDims - 1; ++z, plane += strides[2])
          slices[z] = gather_pairs(plane, plane + strides[1], offsets);
        const auto tap = [&](int k) FOVEAL_LAMBDA { return slices[k / 4][k / 2 % 2][k % 2]; };
        return blend_windows<1 << kDims, kDims, kIsEdge>(vector, fractions, tap)[0];
      }
    };
    if (vector.kind == Kind::kInterior) {
      for_each_plane([&](const float* plane)
                         FOVEAL_LAMBDA { return gather.template operator()<false>(plane); });
    } else if (vector.kind == Kind::kEdge) {
      for_each_plane([&](const float* plane)
                         FOVEAL_LAMBDA { return gather.template operator()<true>(plane); });
    } else if (vector.kind == Kind::kNone) {
      for_each_plane([](const float* /*plane*/) FOVEAL_LAMBDA { return hn::Zero(kF32); });
    }
  });
}

}  // namespace

constexpr WideBlend kPlanar[3][2] = {{blend_planes<1, 2>, blend_planes<1, 3>},
                                     {blend_planes<2, 2>, blend_planes<2, 3>},
                                     {blend_all_patches<4>, nullptr}};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace foveal::sampling::HWY_NAMESPACE {
constexpr WideBlend kPlanar[3][2] = {};
}  // namespace foveal::sampling::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace foveal::sampling {

WideBlend wide_planes_kernel(int taps, int dims) {
  return FOVEAL_DISPATCH_AVX512(kPlanar)[taps / 2][dims - 2];
}

}  // namespace foveal::sampling
#endif

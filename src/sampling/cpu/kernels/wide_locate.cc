// From coordinates to the windows of wide.h.

#include <bit>
#include <cstdlib>

#include "sampling/cpu/kernels/wide.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/wide_locate.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/positions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
namespace {

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<std::int32_t> kI32;
using Floats = hn::Vec<decltype(kF32)>;
using Index = hn::Vec<decltype(kI32)>;
using Kind = WideWindows::Kind;

// The lanes from 0 up to `end`.
HWY_INLINE __mmask16 below(Index index, Index end, __mmask16 lanes) {
  return _mm512_mask_cmplt_epu32_mask(lanes, index.raw, end.raw);
}

HWY_INLINE __mmask16 first_lanes(int count) {
  return static_cast<__mmask16>(_bzhi_u32(0xFFFF, std::clamp(count, 0, kWideLanes)));
}

// Whether the ends of the vector at pixel i are too many rows apart for a patch.
HWY_INLINE bool is_steep(const WideWindows& windows, std::ptrdiff_t i) {
  const std::int32_t* ys = windows.first[1] + i;
  return std::abs(std::int64_t{ys[0]} - ys[kWideLanes - 1]) > 1;
}

// Makes the full vector at pixel i a patch if it fits one. The ends of a smooth flow tell where,
// and scalar code finds that while the vector units are busy.
template <int kTaps>
HWY_INLINE bool try_patch(const Lattice& lattice, std::ptrdiff_t i, WideWindows& windows) {
  constexpr int kWidth = WideWindows::kPatchWidth;
  const std::int32_t* xs = windows.first[0] + i;
  const std::int32_t* ys = windows.first[1] + i;
  if (is_steep(windows, i)) return false;
  const int top = std::clamp(std::min(ys[0], ys[kWideLanes - 1]), 0, lattice.end[1] - kTaps - 1);
  // Loads are faster from a multiple of half a vector.
  const int left = std::clamp(std::min(xs[0], xs[kWideLanes - 1]) & -8, 0, lattice.end[0] - kWidth);
  const Index columns = hn::Load(kI32, xs) - hn::Set(kI32, left);
  const Index rows = hn::Load(kI32, ys) - hn::Set(kI32, top);
  if (below(columns, hn::Set(kI32, kWidth - kTaps + 1), below(rows, hn::Set(kI32, 2), 0xFFFF)) !=
      0xFFFF) {
    return false;
  }
  WideWindows::Vector& vector = windows.vectors[i / kWideLanes];
  vector.kind = Kind::kPatch;
  vector.lanes = 0xFFFF;
  vector.lower = _mm512_test_epi32_mask(rows.raw, rows.raw);
  vector.patch = left * lattice.stride[0] + top * lattice.stride[1];
  hn::Store(columns, kI32, windows.offset + i);
  return true;
}

// From the first taps to the vectors' kinds and offsets. It is a loop of its own, as the processor
// overlaps short chains of dependent instructions far better than long ones.
template <int kTaps, int kDims>
HWY_NOINLINE void place_run(const Lattice& given, int count, bool finds_patches,
                            WideWindows& windows) {
  Lattice lattice;  // The stores cannot change this copy.
  Index size[kDims], stride[kDims], starts[kDims];
  for (int axis = 0; axis < kDims; ++axis) {
    size[axis] = hn::Set(kI32, lattice.end[axis] = given.end[axis]);
    stride[axis] = hn::Set(kI32, lattice.stride[axis] = given.stride[axis]);
    const int overread = axis == 0 ? given.overread : 0;
    starts[axis] = hn::Set(kI32, std::max(lattice.end[axis] - kTaps + 1 - overread, 0));
  }
  finds_patches &= lattice.end[0] >= WideWindows::kPatchWidth && lattice.end[1] > kTaps;
  const int patches_end = kDims == 2 && finds_patches ? count - kWideLanes + 1 : 0;
  Index lowest = size[kDims - 1];
  Index highest = hn::Zero(kI32);
  const auto store_offsets = [&](std::ptrdiff_t i, const Index* first) FOVEAL_LAMBDA {
    lowest = hn::Min(lowest, first[kDims - 1]);
    highest = hn::Max(highest, first[kDims - 1]);
    Index offset = first[0] * stride[0];
    for (int axis = 1; axis < kDims; ++axis) offset += first[axis] * stride[axis];
    hn::Store(offset, kI32, windows.offset + i);
  };
  int patches = 0;
  windows.declined = {count, 0};
  std::ptrdiff_t i = 0;
  // Under a rotation most runs are interior from end to end, which takes less to find out.
  if (kTaps < 4 && (patches_end <= 0 || is_steep(windows, 0))) {
    for (; i + kWideLanes <= count; i += kWideLanes) {
      Index first[kDims];
      __mmask16 crosses = 0;
      for (int axis = 0; axis < kDims; ++axis) {
        first[axis] = hn::Load(kI32, windows.first[axis] + i);
        crosses |= _mm512_cmpge_epu32_mask(first[axis].raw, starts[axis].raw);
      }
      if (crosses != 0) break;
      windows.vectors[i / kWideLanes].kind = Kind::kInterior;
      windows.vectors[i / kWideLanes].lanes = 0xFFFF;
      store_offsets(i, first);
    }
  }
  for (; i < count; i += kWideLanes) {
    if (kDims == 2 && i < patches_end && try_patch<kTaps>(lattice, i, windows)) {
      ++patches;
      continue;
    }
    WideWindows::Vector& vector = windows.vectors[i / kWideLanes];
    if constexpr (kTaps == 4) {
      windows.declined = {std::min<std::int64_t>(windows.declined.begin, i),
                          std::min<std::int64_t>(i + kWideLanes, count)};
      continue;
    }
    const __mmask16 lanes = first_lanes(count - static_cast<int>(i));
    vector.lanes = lanes;
    vector.kind = Kind::kInterior;
    Index first[kDims];
    __mmask16 interior = lanes;
    for (int axis = 0; axis < kDims; ++axis) {
      first[axis] = hn::Load(kI32, windows.first[axis] + i);
      interior = below(first[axis], starts[axis], interior);
    }
    if (HWY_UNLIKELY(interior != 0xFFFF)) {
      __mmask16 reaches = lanes;
      for (int axis = 0; axis < kDims; ++axis) {
        reaches = below(first[axis] + hn::Set(kI32, kTaps - 1),
                        size[axis] + hn::Set(kI32, kTaps - 1), reaches);
      }
      vector.kind = reaches == 0 ? Kind::kNone : Kind::kEdge;
      if (reaches == 0) continue;
      for (int axis = 0; axis < kDims; ++axis) {
        for (int k = 0; k < std::min(kTaps, 2); ++k)
          vector.inside[axis][k] = below(first[axis] + hn::Set(kI32, k), size[axis], reaches);
        first[axis] = hn::Clamp(first[axis], hn::Zero(kI32), size[axis] - hn::Set(kI32, kTaps));
        // Those outside may be NaN.
        float* fractions = windows.fraction[axis] + i;
        if (kTaps > 1) _mm512_store_ps(fractions, _mm512_maskz_load_ps(reaches, fractions));
      }
    }
    store_offsets(i, first);
  }
  windows.count = count;
  windows.patches = patches;
  if (finds_patches) return;
  windows.reach = {hn::GetLane(hn::MinOfLanes(kI32, lowest)),
                   hn::GetLane(hn::MaxOfLanes(kI32, highest)) + kTaps};
}

// The coordinates of the first `count` pixels, which may be more than a vector's.
template <int kDims>
HWY_INLINE void load_interleaved(const float* from, int count, Floats* to) {
  Floats parts[kDims];
  for (int k = 0; k < kDims; ++k) {
    const __mmask16 lanes =
        count >= kWideLanes ? 0xFFFF : first_lanes(count * kDims - k * kWideLanes);
    parts[k] = {_mm512_maskz_loadu_ps(lanes, from + k * kWideLanes)};
  }
  for (int axis = 0; axis < kDims; ++axis) {
    const Index at = hn::Iota(kI32, 0) * hn::Set(kI32, kDims) + hn::Set(kI32, axis);
    to[axis] = {_mm512_permutex2var_ps(parts[0].raw, at.raw, parts[1].raw)};
    if constexpr (kDims == 3) {
      to[axis] = {_mm512_mask_permutexvar_ps(to[axis].raw, (at > hn::Set(kI32, 31)).raw, at.raw,
                                             parts[2].raw)};
    }
  }
}

// They wait in the place of the fractions.
template <int kDims>
void write_own_positions(const Source& source, std::int64_t begin, int count,
                         WideWindows& windows) {
  for_each_row(source, begin, count, [&](int at, int length, auto x, auto y, auto z) FOVEAL_LAMBDA {
    Floats own[] = {hn::Iota(kF32, 0) + hn::Set(kF32, float(x)), hn::Set(kF32, float(y)),
                    hn::Set(kF32, float(z))};
    for (int i = at; i < at + length; i += kWideLanes, own[0] += hn::Set(kF32, kWideLanes)) {
      for (int axis = 0; axis < kDims; ++axis)
        hn::StoreU(own[axis], kF32, windows.fraction[axis] + i);
    }
  });
}

template <int kTaps, int kDims>
void locate_field(const Source& source, const Lattice& lattice, std::int64_t begin, int count,
                  bool finds_patches, WideWindows& windows) {
  const bool interleaved = source.interleaved;
  const bool normalized = source.sampler.normalized;
  const std::int64_t pixel_stride = interleaved ? kDims : 1;
  const std::int64_t axis_stride = interleaved ? kWideLanes : source.axis_stride;
  const float* const field = static_cast<const float*>(source.field) + begin * pixel_stride;
  Axis<float> axes[kDims];  // The stores cannot change this copy.
  std::copy_n(lattice.float_axes, kDims, axes);
  windows.later = address_past(field, source.pixels_ahead * pixel_stride * 4);
  windows.later_apart = axis_stride * 4;
  windows.later_step = pixel_stride * kWideLanes * 4;
  const bool is_flow = source.sampler.source == CoordinateSource::kFlow;
  if (is_flow) write_own_positions<kDims>(source, begin, count, windows);
  const auto split = [&](std::ptrdiff_t i, int length) FOVEAL_LAMBDA {
    constexpr int kLead = (kTaps - 1) / 2;
    Floats positions[kDims];
    if (interleaved) {
      load_interleaved<kDims>(field + kDims * i, length, positions);
    } else {
      for (int axis = 0; axis < kDims; ++axis)
        positions[axis] = {
            _mm512_maskz_loadu_ps(first_lanes(length), field + axis * axis_stride + i)};
    }
#pragma GCC unroll 3
    for (int axis = 0; axis < kDims; ++axis) {
      Floats position = positions[axis];
      if (is_flow) position += hn::Load(kF32, windows.fraction[axis] + i);
      if (normalized) position = to_pixels<kDims>(position, axes[axis].scale, axes[0].origin);
      Floats unused;
      if (axes[0].padding != Padding::kZeros) position = pad(position, axes[axis], kLead, unused);
      const Floats whole = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
      // NaN and what is too large become an index outside every image.
      const Index pixel{_mm512_maskz_cvttps_epi32(0xFFFF, whole.raw)};
      hn::Store(pixel - hn::Set(kI32, kLead), kI32, windows.first[axis] + i);
      if (kTaps > 1) hn::Store(position - whole, kF32, windows.fraction[axis] + i);
    }
  };
  int i = 0;
  for (; i + kWideLanes <= count; i += kWideLanes) split(i, kWideLanes);
  if (i < count) split(i, count - i);
  place_run<kTaps, kDims>(lattice, count, finds_patches, windows);
}

template <int kDims>
void locate_affine(const Source& source, const Lattice& lattice, std::int64_t begin, int count,
                   bool finds_patches, WideWindows& windows) {
  const hn::ScalableTag<double> d;
  const Index bias = hn::Set(kI32, std::bit_cast<std::int64_t>(kFixedPointBias) >> 32);
  // The words are parted within blocks of 16 bytes.
  alignas(64) static constexpr double kLowerLanes[] = {0, 1, 4, 5, 8, 9, 12, 13};
  for_each_row(source, begin, count, [&](int at, int length, auto x, auto y, auto z) FOVEAL_LAMBDA {
#pragma GCC unroll 3
    for (int axis = 0; axis < kDims; ++axis) {
      const auto per_column = hn::Set(d, source.transform.m[axis][0]);
      const auto start =
          hn::Set(d, at_row_start(source.transform, axis, kDims, double(y), double(z)));
      const auto fixed = [&](auto columns) FOVEAL_LAMBDA {
        return hn::BitCast(kF32,
                           hn::MulAdd(per_column, columns, start) + hn::Set(d, kFixedPointBias));
      };
      auto xs = hn::Load(d, kLowerLanes) + hn::Set(d, double(x));
      for (int i = at; i < at + length; i += kWideLanes, xs += hn::Set(d, kWideLanes)) {
        const Floats lower = fixed(xs);
        const Floats upper = fixed(xs + hn::Set(d, 2));
        const Floats fraction{_mm512_maskz_shuffle_ps(0xFFFF, lower.raw, upper.raw, 0x88)};
        const Floats whole{_mm512_maskz_shuffle_ps(0xFFFF, lower.raw, upper.raw, 0xDD)};
        const auto halved =
            hn::ShiftRight<1>(hn::BitCast(hn::ScalableTag<std::uint32_t>(), fraction));
        hn::StoreU(hn::BitCast(kI32, whole) - bias, kI32, windows.first[axis] + i);
        hn::StoreU(hn::ConvertTo(kF32, hn::BitCast(kI32, halved)) * hn::Set(kF32, 0x1p-31F), kF32,
                   windows.fraction[axis] + i);
      }
    }
  });
  windows.later = &windows;
  windows.later_apart = windows.later_step = 0;
  place_run<2, kDims>(lattice, count, finds_patches, windows);
}

}  // namespace

WideLocate pick_wide_locate(const Sampler& sampler, const Lattice& lattice, bool in_float64) {
  const int taps = tap_count(sampler.mode);
  const bool is_flat = sampler.dims == 2;
  if (std::bit_cast<std::uint64_t>(sampler.fill) != 0 ||
      *std::min_element(lattice.end, lattice.end + sampler.dims) < taps) {
    return nullptr;
  }
  if (taps == 2 && fits_fixed_point(sampler, lattice, taps))
    return is_flat ? locate_affine<2> : locate_affine<3>;
  if (in_float64) return nullptr;
  if (taps == 4)
    return is_flat && lattice.end[0] >= WideWindows::kPatchWidth ? locate_field<4, 2> : nullptr;
  if (taps == 1) return is_flat ? locate_field<1, 2> : locate_field<1, 3>;
  return is_flat ? locate_field<2, 2> : locate_field<2, 3>;
}
#else
WideLocate pick_wide_locate(const Sampler& /*sampler*/, const Lattice& /*lattice*/,
                            bool /*in_float64*/) {
  return nullptr;
}
#endif

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

WideLocate wide_locate_kernel(const Sampler& sampler, const Lattice& lattice, bool in_float64) {
  return FOVEAL_DISPATCH_AVX512(pick_wide_locate)(sampler, lattice, in_float64);
}

}  // namespace foveal::sampling
#endif

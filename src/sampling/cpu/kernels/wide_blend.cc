// Blending the windows of wide.h.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "sampling/cpu/kernels/wide.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/wide_blend.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/positions-inl.h"
#include "simd/square-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<std::int32_t> kI32;
constexpr hn::ScalableTag<std::uint8_t> kU8;
using Floats = hn::Vec<decltype(kF32)>;
using Pair = std::array<Floats, 2>;
using Kind = WideWindows::Kind;
using Vector = WideWindows::Vector;

HWY_INLINE Floats select(__mmask16 lanes, Floats yes, Floats no) {
  return {_mm512_mask_mov_ps(no.raw, lanes, yes.raw)};
}

// The processor holds few waiting instructions, so independent chains must be interleaved in the
// code. This keeps the compiler from putting them one after another again.
HWY_INLINE Floats in_order(Floats value) {
  __m512 raw = value.raw;
  asm volatile("" : "+v"(raw));
  return {raw};
}

// For each c below kCount, the weighted_sum of term(k, c).
template <int kCount, std::size_t kTaps>
HWY_INLINE std::array<Floats, kCount> weighted_sums(const std::array<Floats, kTaps>& weights,
                                                    const auto& term) {
  std::array<Floats, kCount> sums;
#pragma GCC unroll 4
  for (std::size_t k = 0; k < kTaps; ++k) {
    Floats terms[kCount];
#pragma GCC unroll 8
    for (int c = 0; c < kCount; ++c) terms[c] = term(k, c);
#pragma GCC unroll 8
    for (int c = 0; c < kCount; ++c) {
      sums[c] = in_order(kTaps == 1 ? terms[c]
                         : k == 0   ? weights[k] * terms[c]
                                    : hn::MulAdd(weights[k], terms[c], sums[c]));
    }
  }
  return sums;
}

// From the taps that were read, in a window that was moved inside, to the real ones.
HWY_INLINE Pair move_back(const std::uint16_t (&inside)[2], Pair read) {
  return {select(inside[0], select(inside[1], read[0], read[1]), hn::Zero(kF32)),
          select(inside[1], select(inside[0], read[1], read[0]), hn::Zero(kF32))};
}

// For the rows at `upper` and `lower`, the two words at row[offsets[j]] in lane j. Loads that merge
// into half a vector are faster than the hardware's gather.
template <class T>
HWY_INLINE std::array<Pair, 2> gather_pairs(const T* upper, const T* lower,
                                            const std::int32_t* offsets) {
  // Or GCC keeps an address or an offset for each lane.
  asm volatile("" : "+r"(upper), "+r"(lower), "+r"(offsets));
  hn::Vec256<double> quarters[2][4];
#pragma GCC unroll 4
  for (int quarter = 0; quarter < 4; ++quarter) {
    const std::int32_t* four = offsets + quarter / 2 * 2 + quarter % 2 * 8;
#pragma GCC unroll 2
    for (int y = 0; y < 2; ++y) {
      const auto load = [&](int j) FOVEAL_LAMBDA {
        double pair = 0;
        std::memcpy(&pair, (y == 0 ? upper : lower) + four[j], sizeof(pair));
        return _mm256_set1_pd(pair);
      };
      __m256d pairs = _mm256_blend_pd(_mm256_blend_pd(load(0), load(1), 2),
                                      _mm256_blend_pd(load(4), load(5), 8), 12);
      asm volatile("" : "+v"(pairs));
      quarters[y][quarter] = {pairs};
    }
  }
  const auto part = [](const hn::Vec256<double>* row) FOVEAL_LAMBDA {
    const hn::ScalableTag<double> d;
    const __m512 first = hn::BitCast(kF32, hn::Combine(d, row[1], row[0])).raw;
    const __m512 second = hn::BitCast(kF32, hn::Combine(d, row[3], row[2])).raw;
    return Pair{Floats{_mm512_maskz_shuffle_ps(0xFFFF, first, second, 0x88)},
                Floats{_mm512_maskz_shuffle_ps(0xFFFF, first, second, 0xDD)}};
  };
  return {part(quarters[0]), part(quarters[1])};
}

// The word at base[offsets[j]], in lane j.
template <class T>
HWY_INLINE Floats gather_words(const T* base, const std::int32_t* offsets) {
  asm volatile("" : "+r"(base), "+r"(offsets));
  const hn::Full256<float> half;
  const auto load = [&](int j) FOVEAL_LAMBDA {
    float word = 0;
    std::memcpy(&word, base + offsets[j], sizeof(word));
    return hn::Set(half, word);
  };
  const auto four = [&](int j) FOVEAL_LAMBDA {
    return _mm256_blend_ps(hn::OddEven(load(j + 1), load(j)).raw,
                           hn::OddEven(load(j + 3), load(j + 2)).raw, 0xCC);
  };
  const auto eight = [&](int j) FOVEAL_LAMBDA {
    return hn::Vec256<float>{_mm256_blend_ps(four(j), four(j + 4), 0xF0)};
  };
  return hn::Combine(kF32, eight(8), eight(0));
}

// Calls body(pixel, vector) for each vector of a run.
template <int kDims>
HWY_INLINE void for_each_vector(const WideWindows& windows, const auto& body) {
  const std::ptrdiff_t count = windows.count;
  const std::ptrdiff_t apart = windows.later_apart;
  const void* later = windows.later;
  const Vector* vector = windows.vectors;
  for (std::ptrdiff_t i = 0; i < count; i += kWideLanes) {
    for (int axis = 0; axis < kDims; ++axis) prefetch(later, axis * apart);
    later = address_past(later, windows.later_step);
    body(i, *vector++);
  }
}

// One lane would leave out many of the cache lines that a steep flow crosses.
template <class T>
HWY_INLINE void prefetch_windows(const T* base, const std::int32_t* offsets, std::ptrdiff_t ahead) {
  const void* later = address_past(base, ahead);
  asm("" : "+r"(later));
  for (int j = 0; j < kWideLanes; j += 4) prefetch(later, offsets[j] * std::ptrdiff_t{sizeof(T)});
}

// Writes whole vectors of a run to its planes.
class PlaneWriter {
 public:
  HWY_INLINE explicit PlaneWriter(const Transfer& transfer)
      : to_(static_cast<float*>(transfer.to)),
        stride_(transfer.run_channel_stride),
        ahead_(transfer.run_ahead),
        non_temporal_(transfer.non_temporal) {}

  HWY_INLINE void operator()(Floats values, std::int64_t c, std::ptrdiff_t i,
                             __mmask16 lanes) const {
    float* at = to_ + c * stride_ + i;
    if (non_temporal_ && lanes == 0xFFFF) return hn::Stream(values, kF32, at);
    prefetch<kSecondLevelCache>(at, ahead_);
    _mm512_mask_storeu_ps(at, lanes, values.raw);
  }

  // Transposes a vector's pixels into as many planes.
  HWY_INLINE void square(const Floats* pixels, std::ptrdiff_t i, __mmask16 lanes) const {
    Floats planes[kWideLanes];
    simd::HWY_NAMESPACE::transpose_square(pixels, planes);
    float* at = to_ + i;
    if (non_temporal_ && lanes == 0xFFFF) {
#pragma GCC unroll 16
      for (const Floats plane : planes) {
        hn::Stream(plane, kF32, at);
        asm("" : "+r"(at += stride_));
      }
    } else {
#pragma GCC unroll 16
      for (const Floats plane : planes) {
        prefetch<kSecondLevelCache>(at, ahead_);
        _mm512_mask_storeu_ps(at, lanes, plane.raw);
        asm("" : "+r"(at += stride_));
      }
    }
  }

 private:
  float* to_;
  std::ptrdiff_t stride_;
  std::ptrdiff_t ahead_;
  bool non_temporal_;
};

// Blends linear windows along the axes from kAxis up to kDims. They have kCount taps in all, and
// tap(k) is the kth, with the channels outermost and x innermost.
template <int kCount, int kDims, bool kIsEdge, int kAxis = 0>
HWY_INLINE auto blend_windows(const Vector& vector, const Floats* fractions, const auto& tap) {
  const Pair weights{hn::Set(kF32, 1) - fractions[kAxis], fractions[kAxis]};
  const auto sums = weighted_sums<kCount / 2>(weights, [&](int k, int pair) FOVEAL_LAMBDA {
    return kIsEdge ? move_back(vector.inside[kAxis], {tap(2 * pair), tap(2 * pair + 1)})[k]
                   : tap(2 * pair + k);
  });
  if constexpr (kAxis + 1 == kDims) {
    return sums;
  } else {
    return blend_windows<kCount / 2, kDims, kIsEdge, kAxis + 1>(
        vector, fractions, [&](int k) FOVEAL_LAMBDA { return sums[k]; });
  }
}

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

constexpr WideBlend kPlanar[3][2] = {{blend_planes<1, 2>, blend_planes<1, 3>},
                                     {blend_planes<2, 2>, blend_planes<2, 3>},
                                     {blend_all_patches<4>, nullptr}};
constexpr WideBlend kUnpacking = blend_and_unpack;
constexpr WideBlend kBytes[2] = {blend_bytes<3>, blend_bytes<4>};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace foveal::sampling::HWY_NAMESPACE {
constexpr WideBlend kPlanar[3][2] = {};
constexpr WideBlend kUnpacking = nullptr;
constexpr WideBlend kBytes[2] = {};
}  // namespace foveal::sampling::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace foveal::sampling {

WideBlend wide_planes_kernel(int taps, int dims) {
  return FOVEAL_DISPATCH_AVX512(kPlanar)[taps / 2][dims - 2];
}

WideBlend wide_unpacking_kernel() { return FOVEAL_DISPATCH_AVX512(kUnpacking); }

WideBlend wide_bytes_kernel(std::int64_t channels) {
  return channels == 3 || channels == 4 ? FOVEAL_DISPATCH_AVX512(kBytes)[channels - 3] : nullptr;
}

}  // namespace foveal::sampling
#endif

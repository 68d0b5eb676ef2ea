// Blending with one channel in each lane.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/packed.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/pixels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

template <class T, int kTaps, int kDims>
struct Packed {
  using W = RealOf<T>;
  using V = Vec<W>;

  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    const bool is_plain = lattice.stride[0] == transfer.channels && !transfer.non_temporal;
    with_fixed_channels<T, kTaps>(
        is_plain ? transfer.channels : 0,
        [&]<int kChannels>() FOVEAL_LAMBDA { blend_run<kChannels>(windows, lattice, transfer); });
  }

 private:
  template <int kChannels>
  static HWY_NOINLINE void blend_run(const Windows<W>& windows, const Lattice& lattice,
                                     const Transfer& given) {
    const Transfer transfer = given;  // The stores cannot change this copy.
    const T* image = static_cast<const T*>(transfer.from);
    const PixelWalk<const T, kDims, kChannels> walk(windows, image, lattice, transfer.sweep);
    const V fill = hn::Set(Tag<W>(), static_cast<W>(transfer.fill));
    const auto out = [&](std::ptrdiff_t i) FOVEAL_LAMBDA {
      return static_cast<T*>(transfer.to) + i * transfer.run_pixel_stride;
    };
    const auto write = [&](std::ptrdiff_t i, const auto& blend) FOVEAL_LAMBDA {
      if constexpr (kChannels > 0) {
        for (int c = 0; c < kChannels; c += kLanes<W>) store(blend(c), out(i) + c, false);
      } else {
        write_wide_pixel(windows, transfer, walk.strides, i, out(i), blend);
      }
    };
    const auto interior = [&](std::ptrdiff_t i, const T* corner) FOVEAL_LAMBDA {
      const PixelWeights<Tag<W>, kTaps, kDims> weights(windows, i);
      write(i, [&](std::int64_t c) FOVEAL_LAMBDA {
        return blend_window<kDims - 1>(weights.along, corner + c, walk.strides);
      });
    };
    walk.visit_all(interior, [&](std::ptrdiff_t i) FOVEAL_LAMBDA {
      if (windows.offset[i] == kEdgeOffset)
        return blend_edge_pixel(windows, lattice, given, i, out(i));
      write(i, [&](std::int64_t /*c*/) FOVEAL_LAMBDA { return fill; });
    });
  }

  // The channels come with the prefetches for as much of a later pixel, whose left taps are often
  // the right taps of the one before.
  template <class Blend>
  static HWY_INLINE void write_wide_pixel(const Windows<W>& windows, const Transfer& transfer,
                                          const std::ptrdiff_t* strides, std::ptrdiff_t i, T* out,
                                          const Blend& blend) {
    constexpr std::ptrdiff_t kBytes = sizeof(T);
    const std::int32_t offset = windows.offset[std::min<std::ptrdiff_t>(i + 8, windows.count - 1)];
    const void* upper = address_past(transfer.from, (std::max(offset, 0) + strides[0]) * kBytes);
    const void* lower = address_past(upper, strides[kDims - 1] * kBytes);
    const void* swept = transfer.sweep.from != nullptr ? transfer.sweep.line_of(i) : upper;
    std::int64_t c = 0;
    for (; c + 2 * kLanes<W> <= transfer.channels; c += 2 * kLanes<W>) {
      prefetch<kSecondLevelCache>(swept, c * kBytes);
      prefetch(lower, c * kBytes);
      store(blend(c), out + c, transfer.non_temporal);
      store(blend(c + kLanes<W>), out + c + kLanes<W>, transfer.non_temporal);
    }
    write_channels(out, c, transfer, blend);
  }

  static HWY_INLINE void store(V value, T* to, bool non_temporal) {
    if constexpr (std::is_same_v<T, W>) {
      if (non_temporal) return hn::Stream(value, Tag<W>(), to);
    }
    store_converted(value, Tag<W>(), to);
  }

  // From channel `begin` on. The last vector overlaps the one before it.
  template <class Blend>
  static HWY_INLINE void write_channels(T* out, std::int64_t begin, const Transfer& transfer,
                                        const Blend& blend) {
    for (std::int64_t next = begin; next < transfer.channels; next += kLanes<W>) {
      const std::int64_t c = std::min(next, transfer.channels - kLanes<W>);
      store(blend(c), out + c, transfer.non_temporal);
    }
  }

  template <int kAxis>
  static HWY_INLINE V blend_window(const V (*weights)[kTaps], const T* corner,
                                   const std::ptrdiff_t* strides) {
    if constexpr (kAxis < 0) {
      return load_converted(Tag<W>(), corner);
    } else {
      return weighted_sum<kTaps, kAxis == 2>([&](int k) FOVEAL_LAMBDA { return weights[kAxis][k]; },
                                             [&](int k) FOVEAL_LAMBDA {
                                               return blend_window<kAxis - 1>(
                                                   weights, corner + k * strides[kAxis], strides);
                                             });
    }
  }

  template <int kAxis>
  static HWY_INLINE V blend_edge(const V (*weights)[kTaps], const T* corner,
                                 const std::int32_t (*offsets)[kTaps], V fill) {
    if constexpr (kAxis < 0) {
      return load_converted(Tag<W>(), corner);
    } else {
      return weighted_sum<kTaps, (kAxis > 0)>(
          [&](int k) FOVEAL_LAMBDA { return weights[kAxis][k]; },
          [&](int k) FOVEAL_LAMBDA {
            if (offsets[kAxis][k] == kOutsideOffset) return outside_value(weights[kAxis][k], fill);
            return blend_edge<kAxis - 1>(weights, corner + offsets[kAxis][k], offsets, fill);
          });
    }
  }

  static HWY_NOINLINE void blend_edge_pixel(const Windows<W>& windows, const Lattice& lattice,
                                            const Transfer& transfer, std::ptrdiff_t i, T* out) {
    const V fill = hn::Set(Tag<W>(), static_cast<W>(transfer.fill));
    const PixelWeights<Tag<W>, kTaps, kDims> weights(windows, i);
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    const T* image = static_cast<const T*>(transfer.from);
    write_channels(out, 0, transfer, [&](std::int64_t c) FOVEAL_LAMBDA {
      return blend_edge<kDims - 1>(weights.along, image + c, offsets.along, fill);
    });
  }
};

}  // namespace

template <class W>
TransferKernel<W> pick_packed(DType dtype, int taps, int dims) {
  return pick_blend<W, Packed>(dtype, taps, dims);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
TransferKernel<W> packed_kernel(DType dtype, int taps, int dims) {
  return FOVEAL_DISPATCH(pick_packed<W>)(dtype, taps, dims);
}

template TransferKernel<float> packed_kernel(DType, int, int);
template TransferKernel<double> packed_kernel(DType, int, int);

}  // namespace foveal::sampling
#endif

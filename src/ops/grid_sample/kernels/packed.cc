// Blending with one channel in each lane.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/kernels/packed.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/grid_sample/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

template <class T, int kTaps, int kDims>
struct Packed {
  using W = RealOf<T>;
  using V = Vec<W>;

  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    // The widths of a repacked input, for which the general loop's own cost would be a large part.
    if constexpr (kTaps == 2 && std::is_same_v<T, float>) {
      if (transfer.channels == kMaxLanes) return blend_run<kMaxLanes>(windows, lattice, transfer);
      if (transfer.channels == 2 * kMaxLanes)
        return blend_run<2 * kMaxLanes>(windows, lattice, transfer);
    }
    blend_run<0>(windows, lattice, transfer);
  }

 private:
  static constexpr int kPixelsAhead = 8;

  // kChannels is 0 for any number of them.
  template <int kChannels>
  static void blend_run(const Windows<W>& windows, const Lattice& lattice,
                        const Transfer& transfer) {
    const T* image = static_cast<const T*>(transfer.from);
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    const std::int64_t channels = kChannels > 0 ? kChannels : transfer.channels;
    const std::int64_t out_stride = transfer.run_pixel_stride;
    const bool streams = transfer.streams;
    T* out = static_cast<T*>(transfer.to);
    for (int i = 0, count = windows.count; i < count; ++i, out += out_stride) {
      if (HWY_UNLIKELY(windows.offset[i] <= kEdgeOffset)) {
        blend_edge_pixel(windows, lattice, transfer, i, out);
        continue;
      }
      const T* corner = image + windows.offset[i];
      const PixelWeights<Tag<W>, kTaps, kDims> weights(windows, i);
      // The rows of a later pixel's window. Its left taps are often this one's right taps.
      const std::ptrdiff_t later =
          (windows.offset[std::min(i + kPixelsAhead, count - 1)] + strides[0]) *
          std::ptrdiff_t{sizeof(T)};
      const auto blend = [&](std::int64_t c) FOVEAL_LAMBDA {
        return blend_window<kDims - 1>(weights.along, corner + c, strides);
      };
      std::int64_t c = 0;
      for (; c + 2 * kLanes<W> <= channels; c += 2 * kLanes<W>) {
        if constexpr (kChannels == 0) {
          prefetch(image + c, later);
          prefetch(image + c + strides[kDims - 1], later);
        }
        store(blend(c), out + c, streams);
        store(blend(c + kLanes<W>), out + c + kLanes<W>, streams);
      }
      write_channels(out, c, channels, blend);
    }
  }

  static HWY_INLINE void store(V value, T* to, bool streams) {
    if constexpr (std::is_same_v<T, W>) {
      if (streams) return hn::Stream(value, Tag<W>(), to);
    }
    store_converted(value, Tag<W>(), to);
  }

  // The last vector overlaps the one before it.
  template <class Blend>
  static HWY_INLINE void write_channels(T* out, std::int64_t begin, std::int64_t end,
                                        const Blend& blend) {
    for (std::int64_t next = begin; next < end; next += kLanes<W>) {
      const std::int64_t c = std::min(next, end - kLanes<W>);
      store_converted(blend(c), Tag<W>(), out + c);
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
                                            const Transfer& transfer, int i, T* out) {
    const V fill = hn::Set(Tag<W>(), static_cast<W>(transfer.fill));
    if (windows.offset[i] == kOutsideOffset) {
      return write_channels(out, 0, transfer.channels,
                            [&](auto /*c*/) FOVEAL_LAMBDA { return fill; });
    }
    const PixelWeights<Tag<W>, kTaps, kDims> weights(windows, i);
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    const T* image = static_cast<const T*>(transfer.from);
    write_channels(out, 0, transfer.channels, [&](std::int64_t c) FOVEAL_LAMBDA {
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

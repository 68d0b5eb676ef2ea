// Blending with one output pixel in each lane.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/planar.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/edges-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// Rounds and interleaves three or four channels. Only cubic weights can leave a byte's range.
template <bool kClamp, std::size_t kChannels>
HWY_INLINE void store_byte_pixels(const std::array<Vec<float>, kChannels>& channels,
                                  std::uint8_t* to) {
  const Tag<float> d;
  const Tag<std::uint32_t> du;
  const Tag<std::uint8_t> bytes;
  // The sum is a whole number, which its lowest byte holds. The next two are 0.
  const auto rounded = [&](int c) FOVEAL_LAMBDA {
    const auto value = kClamp ? hn::Clamp(channels[c], hn::Zero(d), hn::Set(d, 255)) : channels[c];
    return hn::BitCast(du, value + hn::Set(d, 0x1p23F));
  };
  const auto pixels = rounded(0) | hn::ShiftLeft<8>(rounded(1)) | hn::ShiftLeft<16>(rounded(2));
  if constexpr (kChannels == 4) {
    const auto all = (pixels & hn::Set(du, 0xFFFFFF)) | hn::ShiftLeft<24>(rounded(3));
    hn::StoreU(hn::BitCast(bytes, all), bytes, to);
  } else {
    alignas(16) static constexpr std::uint8_t kPack[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    auto packed = hn::BitCast(
        du, hn::TableLookupBytes(hn::BitCast(bytes, pixels), hn::LoadDup128(bytes, kPack)));
    if constexpr (kLanes<float> == 8) {
      alignas(simd::kDefaultVectorBytes) static constexpr std::int32_t kJoin[] = {0, 1, 2, 4,
                                                                                  5, 6, 0, 0};
      packed = hn::TableLookupLanes(packed, hn::SetTableIndices(du, kJoin));
    }
    // They fill a half and a quarter of the vector.
    const hn::Half<Tag<std::uint8_t>> half;
    const hn::Half<decltype(half)> quarter;
    hn::StoreU(hn::LowerHalf(half, hn::BitCast(bytes, packed)), half, to);
    hn::StoreU(hn::LowerHalf(quarter, hn::UpperHalf(half, hn::BitCast(bytes, packed))), quarter,
               to + hn::Lanes(half));
  }
}

template <class T, int kTaps, int kDims>
struct Planar {
  using W = RealOf<T>;
  using V = Vec<W>;
  using Edge = Edges<W, kTaps, kDims>;

  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    for (std::int64_t c = 0; c < transfer.channels;) {
      const std::int64_t left = transfer.channels - c;
      if (lattice.stride[0] != 1) {
        c += blend_planes<false, 1>(windows, lattice, transfer, c);
      } else if (left >= 3) {
        c += blend_planes<true, kMostPlanes>(windows, lattice, transfer, c);
      } else {
        c += blend_planes<true, 1>(windows, lattice, transfer, c);
      }
    }
    blend_rest(windows, lattice, transfer);
  }

  template <int kChannels>
  static void run_interleaved(const Windows<W>& windows, const Lattice& lattice,
                              const Transfer& given) {
    const Transfer transfer = given;  // The stores cannot change this copy.
    const std::ptrdiff_t strides[] = {kChannels, lattice.stride[1]};
    const T* image = static_cast<const T*>(transfer.from);
    T* out = static_cast<T*>(transfer.to);
    for (const std::ptrdiff_t i : windows.interior) {
      const LaneOffsets<W> offsets(windows.offset + i);
      offsets.prefetch_past(image, transfer.ahead);
      const auto sums = blend_window<kChannels, true, 1>(windows, i, image, offsets, strides);
      if (transfer.run_pixel_stride == 1) {
        for (int c = 0; c < kChannels; ++c)
          store(sums[c], out + c * transfer.run_channel_stride + i, transfer);
      } else {
        prefetch(out + i * kChannels, transfer.run_ahead);
        if (sizeof(T) > 2) prefetch(out + i * kChannels, transfer.run_ahead + 64);
        store_pixels(sums, out + i * kChannels);
      }
    }
    blend_rest(windows, lattice, given);
  }

 private:
  // Planes that are blended together load their offsets and weights once, which counts where the
  // windows are small.
  static constexpr int kMostPlanes = kTaps == 2 && kDims == 2 ? 3 : 1;

  static HWY_INLINE V weight(const Windows<W>& windows, int axis, int k, std::ptrdiff_t i) {
    return hn::Load(Tag<W>(), windows.weight[axis][k] + i);
  }

  static HWY_INLINE void store(V value, T* to, const Transfer& transfer) {
    prefetch<kSecondLevelCache>(to, transfer.run_ahead);
    store_converted(value, Tag<W>(), to);
  }

  template <std::size_t kChannels>
  static HWY_INLINE void store_pixels(const std::array<V, kChannels>& channels, T* to) {
    if constexpr (sizeof(T) == 1) {
      store_byte_pixels<kTaps == 4>(channels, to);
    } else {
      const auto stored = [&](int c) FOVEAL_LAMBDA { return to_stored<T>(Tag<W>(), channels[c]); };
      hn::StoreInterleaved3(stored(0), stored(1), stored(2), hn::Rebind<Stored<T>, Tag<W>>(),
                            reinterpret_cast<Stored<T>*>(to));
    }
  }

  // The part of the windows at pixel i that spans the axes up to kAxis. If kDense, the taps of a
  // row are side by side.
  template <int kChannels, bool kDense, int kAxis, class Offsets>
  static HWY_INLINE std::array<V, kChannels> blend_window(const Windows<W>& windows,
                                                          std::ptrdiff_t i, const T* base,
                                                          const Offsets& offsets,
                                                          const std::ptrdiff_t* strides) {
    std::array<V, kChannels> sums;
    const auto weights = [&](int k) FOVEAL_LAMBDA { return weight(windows, kAxis, k, i); };
    if constexpr (kAxis == 0) {
      const auto row = gather_row<kTaps * kChannels, kDense>(base, offsets, strides[0]);
      for (int c = 0; c < kChannels; ++c) {
        sums[c] = weighted_sum<kTaps>(weights,
                                      [&](int k) FOVEAL_LAMBDA { return row[k * kChannels + c]; });
      }
    } else {
      const auto add = [&](int k) FOVEAL_LAMBDA {
        const auto part = blend_window<kChannels, kDense, kAxis - 1>(
            windows, i, base + k * strides[kAxis], offsets, strides);
        for (int c = 0; c < kChannels; ++c) add_term<kTaps, true>(k, weights(k), part[c], sums[c]);
      };
      for (V& sum : sums) sum = empty_sum(Tag<W>());
      for_each_tap<kTaps, true>(add);
    }
    return sums;
  }

  // Blends the interior vectors of kPlanes planes from `first` on, and returns that number.
  template <bool kDense, int kPlanes>
  static HWY_NOINLINE int blend_planes(const Windows<W>& windows, const Lattice& lattice,
                                       const Transfer& given, std::int64_t first) {
    const Transfer transfer = given;
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    const T* planes =
        static_cast<const T*>(transfer.from) + first * transfer.lattice_channel_stride;
    T* out = static_cast<T*>(transfer.to) + first * transfer.run_channel_stride;
    const auto blend = [&](std::ptrdiff_t i, const auto& offsets) FOVEAL_LAMBDA {
      V sums[kPlanes];
#pragma GCC unroll 3
      for (int c = 0; c < kPlanes; ++c) {
        const T* plane = planes + c * transfer.lattice_channel_stride;
        offsets.prefetch_past(plane, transfer.ahead);
        sums[c] = blend_window<1, kDense, kDims - 1>(windows, i, plane, offsets, strides)[0];
      }
      for (int c = 0; c < kPlanes; ++c)
        store(sums[c], out + c * transfer.run_channel_stride + i, transfer);
    };
    for_each_interior<kDense && kDims == 2>(windows, blend);
    return kPlanes;
  }

  // What one vector of edges has in common for all its channels.
  struct EdgeBlend {
    Edge edges;
    V weights[kDims][kTaps];
    V outside[kDims][kTaps];

    HWY_INLINE EdgeBlend(const Windows<W>& windows, const Lattice& lattice, int i, V fill)
        : edges(windows, lattice, i) {
      for (int axis = 0; axis < kDims; ++axis) {
        for (int k = 0; k < kTaps; ++k) {
          weights[axis][k] = weight(windows, axis, k, i);
          outside[axis][k] = outside_value(weights[axis][k], fill);
        }
      }
    }

    template <int kAxis>
    HWY_INLINE V linear(const T* base, const LaneOffsets<W>& offsets,
                        const std::ptrdiff_t* strides) const {
      std::array<V, 2> taps;
      if constexpr (kAxis > 0) {
        taps = {linear<kAxis - 1>(base, offsets, strides),
                linear<kAxis - 1>(base + strides[kAxis], offsets, strides)};
      } else {
        taps = gather_pair(base, offsets, strides[0]);
      }
      edges.move_back(kAxis, taps[0], taps[1], outside[kAxis][0], outside[kAxis][1]);
      return weighted_sum<2>([&](int k) FOVEAL_LAMBDA { return weights[kAxis][k]; },
                             [&](int k) FOVEAL_LAMBDA { return taps[k]; });
    }

    template <int kAxis>
    HWY_INLINE V cubic(const T* plane, int first_tap) const {
      if constexpr (kAxis < 0) {
        return gather_span<1>(plane, edges.offsets[first_tap])[0];
      } else {
        const auto tap = [&](int k) FOVEAL_LAMBDA {
          const V value = cubic<kAxis - 1>(plane, first_tap + k * window_taps(4, kAxis));
          return hn::IfThenElse(edges.inside[kAxis][k], value, outside[kAxis][k]);
        };
        return weighted_sum<4, (kAxis > 0)>([&](int k) FOVEAL_LAMBDA { return weights[kAxis][k]; },
                                            tap);
      }
    }
  };

  static HWY_NOINLINE void blend_rest(const Windows<W>& windows, const Lattice& lattice,
                                      const Transfer& given) {
    const Transfer transfer = given;
    const V fill = hn::Set(Tag<W>(), static_cast<W>(transfer.fill));
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    const auto out = [&](std::int64_t c, int i) FOVEAL_LAMBDA {
      return static_cast<T*>(transfer.to) + c * transfer.run_channel_stride +
             i * transfer.run_pixel_stride;
    };
    for (const int i : windows.edge) {
      const EdgeBlend blend(windows, lattice, i, fill);
      const auto outside = outside_lanes(windows, i);
      for (std::int64_t c = 0; c < transfer.channels; ++c) {
        const T* plane = static_cast<const T*>(transfer.from) + c * transfer.lattice_channel_stride;
        V sum;
        if constexpr (kTaps == 2) {
          const LaneOffsets<W> offsets(blend.edges.offsets);
          offsets.prefetch_past(plane, transfer.ahead);
          sum = blend.template linear<kDims - 1>(plane, offsets, strides);
        } else {
          sum = blend.template cubic<kDims - 1>(plane, 0);
        }
        prefetch(out(c, i), transfer.run_ahead);
        store_first(hn::IfThenElse(outside, fill, sum), Tag<W>(), out(c, i), windows.count - i,
                    transfer.run_pixel_stride);
      }
    }
    // The vector's channels fill as many vectors, whether they lie apart or interleaved.
    const std::int64_t step =
        transfer.run_pixel_stride == 1 ? transfer.run_channel_stride : kLanes<W>;
    for (const int i : windows.outside) {
      for (std::int64_t c = 0; c < transfer.channels; ++c) {
        store(fill, out(0, i) + c * step, transfer);
      }
    }
  }
};

// Colour images: three channels of any type, and four of bytes.
template <int kChannels>
struct Interleaved {
  template <class T, int kTaps, int /*kDims*/>
  struct Kernel {
    static constexpr TransferKernel<RealOf<T>> run = [] {
      if constexpr (kChannels == 3 || sizeof(T) == 1) {
        return Planar<T, kTaps, 2>::template run_interleaved<kChannels>;
      } else {
        return nullptr;
      }
    }();
  };
};

}  // namespace

template <class W>
TransferKernel<W> pick_planar(DType dtype, int taps, int dims) {
  return pick_blend<W, Planar>(dtype, taps, dims);
}

template <class W>
TransferKernel<W> pick_interleaved(DType dtype, int taps, std::int64_t channels) {
  if (channels == 3) return pick_blend<W, Interleaved<3>::Kernel>(dtype, taps, 2);
  return channels == 4 ? pick_blend<W, Interleaved<4>::Kernel>(dtype, taps, 2) : nullptr;
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
TransferKernel<W> planar_kernel(DType dtype, int taps, int dims) {
  return FOVEAL_DISPATCH(pick_planar<W>)(dtype, taps, dims);
}

template <class W>
TransferKernel<W> interleaved_kernel(DType dtype, int taps, std::int64_t channels) {
  return FOVEAL_DISPATCH(pick_interleaved<W>)(dtype, taps, channels);
}

template TransferKernel<float> planar_kernel(DType, int, int);
template TransferKernel<double> planar_kernel(DType, int, int);
template TransferKernel<float> interleaved_kernel(DType, int, std::int64_t);
template TransferKernel<double> interleaved_kernel(DType, int, std::int64_t);

}  // namespace foveal::sampling
#endif

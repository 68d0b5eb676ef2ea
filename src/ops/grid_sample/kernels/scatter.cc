// The input's gradient.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/kernels/scatter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/grid_sample/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// The pixels of a run that have a tap inside, in the order in which they are added. Neighbours add
// to the same memory and would wait for each other's stores, so every fourth pixel of a block comes
// first.
class ScatterOrder {
 public:
  template <class W>
  explicit ScatterOrder(const Windows<W>& windows)
      : begin_(kAll.data()), end_(begin_ + kRunPixels) {
    const int count = windows.count;
    if (windows.interior.size() * kLanes<W> == kRunPixels) return;
    std::uint8_t* next = kept_;
    for (int block = 0; block < count; block += kBlock) {
      const int end = std::min(count, block + kBlock);
      for (int phase = 0; phase < 4; ++phase) {
        for (int i = block + phase; i < end; i += 4) {
          *next = static_cast<std::uint8_t>(i);
          next += static_cast<int>(windows.offset[i] != kOutsideOffset);
        }
      }
    }
    begin_ = kept_;
    end_ = next;
  }
  ScatterOrder(const ScatterOrder&) = delete;

  const std::uint8_t* begin() const { return begin_; }
  const std::uint8_t* end() const { return end_; }

 private:
  static constexpr int kBlock = 64;
  static constexpr auto kAll = [] {
    static_assert(kRunPixels <= 256);
    std::array<std::uint8_t, kRunPixels> order{};
    for (int i = 0; i < kRunPixels; ++i) {
      order[i] = static_cast<std::uint8_t>(i - i % kBlock + i % 16 * 4 + i % kBlock / 16);
    }
    return order;
  }();

  std::uint8_t kept_[kRunPixels];
  const std::uint8_t* begin_;
  const std::uint8_t* end_;
};

// D has a whole vector of adjacent channels, or one lane.
template <class D, int kTaps, int kDims>
struct Scatter {
  using W = hn::TFromD<D>;
  static constexpr int kStep = static_cast<int>(hn::MaxLanes(D()));
  // A row of taps, where they are adjacent and fit a vector.
  using RowTag = hn::CappedTag<W, kTaps>;
  static constexpr bool kHasRows = kStep == 1 && kTaps > 1 && hn::MaxLanes(RowTag()) == kTaps;

  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    prefetch_ahead(windows, transfer);
    if constexpr (kHasRows) {
      if (lattice.stride[0] == 1) {
        // With few taps, a loop over the channels would cost as much as its body.
        if constexpr (kTaps == 2) {
          if (transfer.channels == 1) return add_run<RowTag, 1>(windows, lattice, transfer);
          if (transfer.channels == 3) return add_run<RowTag, 3>(windows, lattice, transfer);
        }
        return add_run<RowTag>(windows, lattice, transfer);
      }
    }
    add_run<D>(windows, lattice, transfer);
  }

 private:
  static HWY_INLINE void prefetch_ahead(const Windows<W>& windows, const Transfer& transfer) {
    for (std::int64_t c = 0; kStep == 1 && c < transfer.channels; ++c) {
      const W* plane = static_cast<const W*>(transfer.to) + c * transfer.lattice_channel_stride;
      const W* gradients = static_cast<const W*>(transfer.from) + c * transfer.run_channel_stride;
      for (const int i : windows.interior) {
        prefetch(plane + windows.offset[i], transfer.ahead);
        prefetch(gradients + i * transfer.run_pixel_stride, transfer.run_ahead);
      }
    }
  }

  template <class Lanes, int kChannels = 0>
  static HWY_NOINLINE void add_run(const Windows<W>& windows, const Lattice& lattice,
                                   const Transfer& given) {
    Transfer transfer = given;  // The stores cannot change this copy.
    if constexpr (kChannels > 0) transfer.channels = kChannels;
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    for (const int i : ScatterOrder(windows)) {
      const std::int32_t offset = windows.offset[i];
      if (HWY_LIKELY(offset != kEdgeOffset)) {
        add_pixel<Lanes>(windows, transfer, i, offset, [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
          at += k * strides[axis];
          return true;
        });
      } else {
        add_edge_pixel(windows, lattice, given, i);
      }
    }
  }

  static HWY_NOINLINE void add_edge_pixel(const Windows<W>& windows, const Lattice& lattice,
                                          const Transfer& transfer, int i) {
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    add_pixel<D>(windows, transfer, i, 0, [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
      if (offsets.along[axis][k] == kOutsideOffset) return false;
      at += offsets.along[axis][k];
      return true;
    });
  }

  // Lanes is D or RowTag. step(axis, k, address) moves the address to a tap, or returns false if
  // that is outside.
  template <class Lanes, class Step>
  static HWY_INLINE void add_pixel(const Windows<W>& windows, const Transfer& transfer, int i,
                                   std::int32_t offset, const Step& step) {
    const Lanes d;
    PixelWeights<Lanes, kTaps, kDims> weights(windows, i);
    if constexpr (!std::is_same_v<Lanes, D>) {
      auto* x = weights.along[0];
      x[0] = hn::OddEven(x[1], x[0]);
      if constexpr (kTaps == 4) x[0] = hn::ConcatUpperLower(d, hn::OddEven(x[3], x[2]), x[0]);
    }
    const W* gradients = static_cast<const W*>(transfer.from) + i * transfer.run_pixel_stride;
    W* corner = static_cast<W*>(transfer.to) + offset;
    std::int64_t c = 0;
    do {
      const auto gradient = kStep > 1 ? hn::LoadU(d, gradients + c)
                                      : hn::Set(d, gradients[c * transfer.run_channel_stride]);
      W* plane = kStep > 1 ? corner + c : opaque(corner + c * transfer.lattice_channel_stride);
      add_window<kDims - 1>(d, weights.along, gradient, gradient, plane, step);
    } while ((c += kStep) < transfer.channels);
  }

  // `outer` is the product of the weights of the axes above kAxis, if there are any.
  template <int kAxis, class Lanes, class V, class Step>
  static HWY_INLINE void add_window(Lanes d, const V (*weights)[kTaps], V outer, V gradient,
                                    W* corner, const Step& step) {
    const auto add = [&](int k) FOVEAL_LAMBDA {
      W* at = corner;
      if (!step(kAxis, k, at)) return;
      const V weight = kAxis == kDims - 1 ? weights[kAxis][k] : outer * weights[kAxis][k];
      if constexpr (kAxis == 0) {
        hn::StoreU(hn::MulAdd(weight, gradient, hn::LoadU(d, at)), d, at);
      } else {
        add_window<kAxis - 1>(d, weights, weight, gradient, at, step);
      }
    };
    if constexpr (kAxis == 0 && !std::is_same_v<Lanes, D>) {
      add(0);
    } else {
      for_each_tap<kTaps, kAxis == 2>(add);
    }
  }
};

template <class D>
TransferKernel<hn::TFromD<D>> pick_for_lanes(int taps, int dims) {
  if (taps == 1) return Scatter<D, 1, 2>::run;  // A window of one tap is never an edge.
  if (taps == 2) return dims == 2 ? Scatter<D, 2, 2>::run : Scatter<D, 2, 3>::run;
  return dims == 2 ? Scatter<D, 4, 2>::run : Scatter<D, 4, 3>::run;
}

}  // namespace

template <class W>
TransferKernel<W> pick_scatter(int taps, int dims, bool packed) {
  return (packed ? pick_for_lanes<Tag<W>> : pick_for_lanes<hn::CappedTag<W, 1>>)(taps, dims);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
TransferKernel<W> scatter_kernel(int taps, int dims, bool packed) {
  return FOVEAL_DISPATCH(pick_scatter<W>)(taps, dims, packed);
}

template TransferKernel<float> scatter_kernel(int, int, bool);
template TransferKernel<double> scatter_kernel(int, int, bool);

}  // namespace foveal::sampling
#endif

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

// D has a whole vector of adjacent channels, or one lane. Every way of adding a tap multiplies its
// weights from the outermost axis in, so they all give the same sums.
template <class D, int kTaps, int kDims>
struct Scatter {
  using W = hn::TFromD<D>;
  static constexpr int kStep = static_cast<int>(hn::MaxLanes(D()));

  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    if constexpr (kStep == 1) prefetch_ahead(windows, transfer);
    if constexpr (kStep == 1 && kTaps == 2) {
      if (lattice.stride[0] == 1) return add_pairs(windows, lattice, transfer);
    } else if constexpr (kTaps == 2 && std::is_same_v<W, float>) {
      if (transfer.channels == kMaxLanes) return add_run<kMaxLanes>(windows, lattice, transfer);
      if (transfer.channels == 2 * kMaxLanes)
        return add_run<2 * kMaxLanes>(windows, lattice, transfer);
    }
    add_run<0>(windows, lattice, transfer);
  }

 private:
  static constexpr int kRows = window_taps(kTaps, kDims - 1);

  static HWY_INLINE void prefetch_ahead(const Windows<W>& windows, const Transfer& transfer) {
    for (std::int64_t c = 0; c < transfer.channels; ++c) {
      const W* plane = static_cast<const W*>(transfer.to) + c * transfer.lattice_channel_stride;
      const W* gradients = static_cast<const W*>(transfer.from) + c * transfer.run_channel_stride;
      for (const int i : windows.interior) {
        prefetch(plane + windows.offset[i], transfer.ahead);
        prefetch(gradients + i, transfer.run_ahead);
      }
    }
  }

  // For each row of a linear window, each pixel's two weights.
  using PairWeights = W[kRows][2 * kRunPixels];

  // The two taps of a row are one load and one store.
  static void add_pairs(const Windows<W>& windows, const Lattice& lattice, Transfer transfer) {
    const Tag<W> d;
    alignas(64) PairWeights pairs;
    for (int i = 0; i < windows.count; i += kLanes<W>) {
      const auto weight = [&](int axis, int k)
                              FOVEAL_LAMBDA { return hn::Load(d, windows.weight[axis][k] + i); };
      for (int row = 0; row < kRows; ++row) {
        const auto outer = kDims == 2 ? weight(1, row) : weight(2, row / 2) * weight(1, row % 2);
        hn::StoreInterleaved2(outer * weight(0, 0), outer * weight(0, 1), d, pairs[row] + 2 * i);
      }
    }
    const ScatterOrder order(windows);
    for (std::int64_t left = transfer.channels; left > 0; left -= 3) {
      transfer.channels = std::min<std::int64_t>(left, 3);
      const auto add = left == 1 ? add_planes<1> : left == 2 ? add_planes<2> : add_planes<3>;
      add(windows, lattice, transfer, order, pairs);
      if (left <= 3) break;
      transfer.from = static_cast<const W*>(transfer.from) + 3 * transfer.run_channel_stride;
      transfer.to = static_cast<W*>(transfer.to) + 3 * transfer.lattice_channel_stride;
    }
  }

  template <int kPlanes>
  static void add_planes(const Windows<W>& windows, const Lattice& lattice,
                         const Transfer& transfer, const ScatterOrder& order,
                         const PairWeights& pairs) {
    const hn::CappedTag<W, 2> d;
    const W* gradients = static_cast<const W*>(transfer.from);
    const std::ptrdiff_t gradient_stride = transfer.run_channel_stride;
    W* rows[kPlanes][kRows];
    for (int c = 0; c < kPlanes; ++c) {
      for (int row = 0; row < kRows; ++row) {
        const std::ptrdiff_t offset = row % 2 * lattice.stride[1] + row / 2 * lattice.stride[2];
        rows[c][row] =
            opaque(static_cast<W*>(transfer.to) + c * transfer.lattice_channel_stride + offset);
      }
    }
    for (const std::ptrdiff_t i : order) {
      const std::ptrdiff_t offset = windows.offset[i];
      if (HWY_UNLIKELY(offset == kEdgeOffset)) {
        add_edge_pixel(windows, lattice, transfer, static_cast<int>(i));
        continue;
      }
      // All the loads come first. One that followed a store to the same place in another page, as
      // planes and slices often are, would wait for it.
      hn::Vec<decltype(d)> sums[kPlanes][kRows];
      for (int c = 0; c < kPlanes; ++c) {
        const auto gradient = hn::Set(d, gradients[c * gradient_stride + i]);
        for (int row = 0; row < kRows; ++row) {
          sums[c][row] = hn::MulAdd(hn::Load(d, pairs[row] + 2 * i), gradient,
                                    hn::LoadU(d, rows[c][row] + offset));
        }
      }
      for (int c = 0; c < kPlanes; ++c) {
        for (int row = 0; row < kRows; ++row) hn::StoreU(sums[c][row], d, rows[c][row] + offset);
      }
    }
  }

  // kChannels is 0 for any number of them.
  template <int kChannels>
  static HWY_NOINLINE void add_run(const Windows<W>& windows, const Lattice& lattice,
                                   const Transfer& given) {
    Transfer transfer = given;  // The stores cannot change this copy.
    if constexpr (kChannels > 0) transfer.channels = kChannels;
    const std::ptrdiff_t strides[] = {kChannels > 0 ? kChannels : lattice.stride[0],
                                      lattice.stride[1], lattice.stride[2]};
    const auto step = [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
      at += k * strides[axis];
      return true;
    };
    const auto add = [&](int i) FOVEAL_LAMBDA {
      const std::int32_t offset = windows.offset[i];
      if (HWY_LIKELY(offset > kEdgeOffset)) return add_pixel(windows, transfer, i, offset, step);
      if (offset == kEdgeOffset) add_edge_pixel(windows, lattice, given, i);
    };
    if constexpr (kStep > 1) {
      for (int i = 0, count = windows.count; i < count; ++i) add(i);
    } else {
      for (const int i : ScatterOrder(windows)) add(i);
    }
  }

  static HWY_NOINLINE void add_edge_pixel(const Windows<W>& windows, const Lattice& lattice,
                                          const Transfer& transfer, int i) {
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    add_pixel(windows, transfer, i, 0, [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
      if (offsets.along[axis][k] == kOutsideOffset) return false;
      at += offsets.along[axis][k];
      return true;
    });
  }

  // step(axis, k, address) moves the address to a tap, or returns false if that is outside.
  template <class Step>
  static HWY_INLINE void add_pixel(const Windows<W>& windows, const Transfer& transfer, int i,
                                   std::int32_t offset, const Step& step) {
    const D d;
    const PixelWeights<D, kTaps, kDims> weights(windows, i);
    const W* gradients =
        static_cast<const W*>(transfer.from) + i * (kStep > 1 ? transfer.channels : 1);
    W* corner = static_cast<W*>(transfer.to) + offset;
    std::int64_t c = 0;
    do {
      const auto gradient =
          hn::Load(d, gradients + c * (kStep > 1 ? 1 : transfer.run_channel_stride));
      W* plane = kStep > 1 ? corner + c : opaque(corner + c * transfer.lattice_channel_stride);
      add_window<kDims - 1>(weights.along, gradient, gradient, plane, step);
    } while ((c += kStep) < transfer.channels);
  }

  // `outer` is the product of the weights of the axes above kAxis, if there are any.
  template <int kAxis, class V, class Step>
  static HWY_INLINE void add_window(const V (*weights)[kTaps], V outer, V gradient, W* corner,
                                    const Step& step) {
    for_each_tap<kTaps, kAxis == 2>([&](int k) FOVEAL_LAMBDA {
      W* at = corner;
      if (!step(kAxis, k, at)) return;
      const V weight = kAxis == kDims - 1 ? weights[kAxis][k] : outer * weights[kAxis][k];
      if constexpr (kAxis == 0) {
        hn::Store(hn::MulAdd(weight, gradient, hn::Load(D(), at)), D(), at);
      } else {
        add_window<kAxis - 1>(weights, weight, gradient, at, step);
      }
    });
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

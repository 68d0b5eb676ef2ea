// The input's gradient.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/scatter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <numeric>

#include "sampling/cpu/kernels/pixels-inl.h"
#include "sampling/cpu/kernels/scatter_order-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// One pixel at a time. D has a whole vector of adjacent channels, or one lane. Every way of adding
// a tap multiplies its weights from the outermost axis in, so they all give the same sums.
template <class D, int kTaps, int kDims>
class PixelScatter {
 public:
  using W = hn::TFromD<D>;

  static HWY_INLINE void add_interior(const Windows<W>& windows, const Transfer& transfer,
                                      std::ptrdiff_t i, W* corner, const std::ptrdiff_t* strides) {
    const auto step = [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
      at += k * strides[axis];
      return true;
    };
    add(windows, transfer, i, corner, step);
  }

  // Any pixel but an interior one.
  static HWY_INLINE void add_other(const Windows<W>& windows, const Lattice& lattice,
                                   const Transfer& transfer, std::ptrdiff_t i) {
    if (windows.offset[i] == kEdgeOffset) add_edge(windows, lattice, transfer, i);
  }

  static HWY_NOINLINE void add_edge(const Windows<W>& windows, const Lattice& lattice,
                                    const Transfer& transfer, std::ptrdiff_t i) {
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    const auto step = [&](int axis, int k, W*& at) FOVEAL_LAMBDA {
      if (offsets.along[axis][k] == kOutsideOffset) return false;
      at += offsets.along[axis][k];
      return true;
    };
    add(windows, transfer, i, static_cast<W*>(transfer.to), step);
  }

 private:
  using V = hn::Vec<D>;
  static constexpr int kStep = static_cast<int>(hn::MaxLanes(D()));

  // step(axis, k, address) moves the address to a tap, or returns false if that is outside.
  template <class Step>
  static HWY_INLINE void add(const Windows<W>& windows, const Transfer& transfer, std::ptrdiff_t i,
                             W* origin, const Step& step) {
    const D d;
    const PixelWeights<D, kTaps, kDims> weights(windows, i);
    const W* gradients =
        static_cast<const W*>(transfer.from) + i * (kStep > 1 ? transfer.channels : 1);
    std::int64_t c = 0;
    do {
      const V gradient = hn::Load(d, gradients + c * (kStep > 1 ? 1 : transfer.run_channel_stride));
      W* plane = kStep > 1 ? origin + c : opaque(origin + c * transfer.lattice_channel_stride);
      add_window<kDims - 1>(weights.along, gradient, gradient, plane, step);
    } while ((c += kStep) < transfer.channels);
  }

  // `outer` is the product of the weights of the axes above kAxis, if there are any.
  template <int kAxis, class Step>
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

// Lanes are channels, and the pixels come in their own order.
template <class W, int kTaps, int kDims>
struct PackedScatter {
  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    with_fixed_channels<W, kTaps>(transfer.channels, [&]<int kChannels>() FOVEAL_LAMBDA {
      add_run<kChannels>(windows, lattice, transfer);
    });
  }

 private:
  using Pixel = PixelScatter<Tag<W>, kTaps, kDims>;

  template <int kChannels>
  static HWY_NOINLINE void add_run(const Windows<W>& windows, const Lattice& lattice,
                                   const Transfer& given) {
    Transfer transfer = given;  // The stores cannot change this copy.
    if constexpr (kChannels > 0) transfer.channels = kChannels;
    const PixelWalk<W, kDims, kChannels> walk(windows, static_cast<W*>(transfer.to), lattice,
                                              transfer.sweep);
    walk.visit_all(
        [&](std::ptrdiff_t i, W* corner)
            FOVEAL_LAMBDA { Pixel::add_interior(windows, transfer, i, corner, walk.strides); },
        [&](std::ptrdiff_t i) FOVEAL_LAMBDA { Pixel::add_other(windows, lattice, given, i); });
  }
};

// Channel by channel, in the ScatterOrder.
template <class W, int kTaps, int kDims>
struct PlanarScatter {
  static void run(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer) {
    for (std::int64_t c = 0; c < transfer.channels; ++c) {
      for (const int i : windows.interior) {
        prefetch(plane(transfer, c) + windows.offset[i], transfer.ahead);
        if (kDims == 3)
          prefetch(plane(transfer, c) + windows.offset[i + kLanes<W> / 2], transfer.ahead);
        prefetch(gradients(transfer, c) + i, transfer.run_ahead);
      }
    }
    const ScatterOrder<W> order(windows, kTaps == 2 && kDims == 2);
    if constexpr (kTaps == 2 && kDims == 2) {
      order.for_each_adjacent([&](int i) FOVEAL_LAMBDA {
        if (lattice.stride[0] == 1 &&
            std::min(windows.offset[i], windows.offset[i + kLanes<W> - 1]) > kEdgeOffset) {
          return add_adjacent(windows, lattice, transfer, i);
        }
        std::uint8_t pixels[kLanes<W>];
        std::iota(pixels, pixels + kLanes<W>, i);
        add_singly(windows, lattice, transfer, pixels);
      });
    }
    if constexpr (kTaps == 2) {
      if (lattice.stride[0] == 1 && !windows.interior.empty())
        return add_pairs(windows, lattice, transfer, order);
    }
    add_singly(windows, lattice, transfer, order.other_pixels());
  }

 private:
  using Pixel = PixelScatter<hn::CappedTag<W, 1>, kTaps, kDims>;
  static constexpr int kRows = window_taps(kTaps, kDims - 1);

  static HWY_INLINE W* plane(const Transfer& transfer, std::int64_t c) {
    return static_cast<W*>(transfer.to) + c * transfer.lattice_channel_stride;
  }

  static HWY_INLINE const W* gradients(const Transfer& transfer, std::int64_t c) {
    return static_cast<const W*>(transfer.from) + c * transfer.run_channel_stride;
  }

  // Of the taps x = 0 and x = 1 of one row of the linear windows at pixel i.
  static HWY_INLINE std::array<Vec<W>, 2> row_weights(const Windows<W>& windows, int row, int i) {
    const auto weight = [&](int axis, int k) FOVEAL_LAMBDA {
      return hn::Load(Tag<W>(), windows.weight[axis][k] + i);
    };
    const auto outer = kDims == 2 ? weight(1, row) : weight(2, row / 2) * weight(1, row % 2);
    return {outer * weight(0, 0), outer * weight(0, 1)};
  }

  static HWY_NOINLINE void add_singly(const Windows<W>& windows, const Lattice& lattice,
                                      const Transfer& given, std::span<const std::uint8_t> pixels) {
    const Transfer transfer = given;  // The stores cannot change this copy.
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    for (const int i : pixels) {
      if (HWY_LIKELY(windows.offset[i] > kEdgeOffset)) {
        Pixel::add_interior(windows, transfer, i, plane(transfer, 0) + windows.offset[i], strides);
      } else {
        Pixel::add_other(windows, lattice, given, i);
      }
    }
  }

  // Each sum gets the right tap of the pixel before it and then its own pixel's left tap. Rotating
  // the right taps by a lane lines them up, and brings the one that is left over to the front.
  static HWY_INLINE void add_adjacent(const Windows<W>& windows, const Lattice& lattice,
                                      const Transfer& transfer, int i) {
    const Tag<W> d;
    const hn::CappedTag<W, 1> one;
    const hn::RebindToSigned<Tag<W>> di;
    const auto previous =
        hn::IndicesFromVec(d, hn::Iota(di, kLanes<W> - 1) & hn::Set(di, kLanes<W> - 1));
    std::array<Vec<W>, 2> weights[] = {row_weights(windows, 0, i), row_weights(windows, 1, i)};
    for (auto& row : weights) row[1] = hn::TableLookupLanes(row[1], previous);
    for (std::int64_t c = 0; c < transfer.channels; ++c) {
      const Vec<W> own = hn::LoadU(d, gradients(transfer, c) + i);
      const Vec<W> before = hn::TableLookupLanes(own, previous);
      for (int row = 0; row < 2; ++row) {
        W* at = plane(transfer, c) + windows.offset[i] + row * lattice.stride[1];
        const Vec<W> old = hn::LoadU(d, at);
        const Vec<W> sums =
            hn::IfThenElse(hn::FirstN(d, 1), old, hn::MulAdd(weights[row][1], before, old));
        const auto last =
            hn::MulAdd(hn::Set(one, hn::GetLane(weights[row][1])),
                       hn::Set(one, hn::GetLane(before)), hn::Load(one, at + kLanes<W>));
        hn::StoreU(hn::MulAdd(weights[row][0], own, sums), d, at);
        hn::Store(last, one, at + kLanes<W>);
      }
    }
  }

  // For each row of a linear window, each pixel's two weights.
  using PairWeights = W[kRows][2 * kRunPixels];

  // The two taps of a row are one load and one store.
  static void add_pairs(const Windows<W>& windows, const Lattice& lattice, const Transfer& transfer,
                        const ScatterOrder<W>& order) {
    alignas(64) PairWeights pairs;
    for (const int i : order.other_vectors()) {
      for (int row = 0; row < kRows; ++row) {
        const auto weights = row_weights(windows, row, i);
        hn::StoreInterleaved2(weights[0], weights[1], Tag<W>(), pairs[row] + 2 * i);
      }
    }
    constexpr std::array kAdders = {add_planes<1>, add_planes<2>, add_planes<3>};
    Transfer some = transfer;
    for (std::int64_t c = 0; c < transfer.channels; c += some.channels) {
      some.channels = std::min(transfer.channels - c, std::ssize(kAdders));
      some.from = gradients(transfer, c);
      some.to = plane(transfer, c);
      kAdders[some.channels - 1](windows, lattice, some, order.other_pixels(), pairs);
    }
  }

  template <int kPlanes>
  static void add_planes(const Windows<W>& windows, const Lattice& lattice,
                         const Transfer& transfer, std::span<const std::uint8_t> pixels,
                         const PairWeights& pairs) {
    const hn::CappedTag<W, 2> d;
    const W* factors = gradients(transfer, 0);
    const std::ptrdiff_t factor_stride = transfer.run_channel_stride;
    W* rows[kPlanes][kRows];
    for (int c = 0; c < kPlanes; ++c) {
      for (int row = 0; row < kRows; ++row) {
        const std::ptrdiff_t offset = row % 2 * lattice.stride[1] + row / 2 * lattice.stride[2];
        rows[c][row] = opaque(plane(transfer, c) + offset);
      }
    }
    for (const std::ptrdiff_t i : pixels) {
      const std::ptrdiff_t offset = windows.offset[i];
      if (HWY_UNLIKELY(offset == kEdgeOffset)) {
        Pixel::add_edge(windows, lattice, transfer, i);
        continue;
      }
      // All the loads come first. One that followed a store to the same place in another page, as
      // planes and slices often are, would wait for it.
      hn::Vec<decltype(d)> sums[kPlanes][kRows];
      for (int c = 0; c < kPlanes; ++c) {
        const auto factor = hn::Set(d, factors[c * factor_stride + i]);
        for (int row = 0; row < kRows; ++row) {
          sums[c][row] = hn::MulAdd(hn::Load(d, pairs[row] + 2 * i), factor,
                                    hn::LoadU(d, rows[c][row] + offset));
        }
      }
      for (int c = 0; c < kPlanes; ++c) {
        for (int row = 0; row < kRows; ++row) hn::StoreU(sums[c][row], d, rows[c][row] + offset);
      }
    }
  }
};

template <class W, template <class, int, int> class Kernel>
TransferKernel<W> pick_scatter_window(int taps, int dims) {
  if (taps == 1) return Kernel<W, 1, 2>::run;  // A window of one tap is never an edge.
  return pick_window<W, Kernel>(taps, dims);
}

}  // namespace

template <class W>
TransferKernel<W> pick_scatter(int taps, int dims, bool packed) {
  return (packed ? pick_scatter_window<W, PackedScatter>
                 : pick_scatter_window<W, PlanarScatter>)(taps, dims);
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

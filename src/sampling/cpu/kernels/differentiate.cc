// The gradient by the coordinates.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/differentiate.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/derivatives-inl.h"
#include "sampling/cpu/kernels/edges-inl.h"
#include "sampling/cpu/kernels/pixels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

// Turns the gradients by the positions of the vector at pixel i into the task's results.
template <class W, std::size_t kDims>
HWY_INLINE void store_gradients(const Windows<W>& windows, std::ptrdiff_t i,
                                std::array<Vec<W>, kDims> sums, const Differentiation<W>& task,
                                bool is_full = true) {
  const Tag<W> d;
  for (std::size_t a = 0; a < kDims; ++a) sums[a] = sums[a] * hn::Load(d, windows.scale[a] + i);
  W spare[kDims * kLanes<W>];
  W* out = task.to + i * kDims;
  prefetch(out, task.to_ahead);
  if constexpr (kDims == 2) {
    hn::StoreInterleaved2(sums[0], sums[1], d, is_full ? out : spare);
  } else {
    prefetch(out, task.to_ahead + kCacheLineBytes);
    hn::StoreInterleaved3(sums[0], sums[1], sums[2], d, is_full ? out : spare);
  }
  if (!is_full) std::copy_n(spare, (windows.count - i) * kDims, out);
}

// Lanes are pixels.
template <class W, int kTaps, int kDims>
class PlanarDerivative : Derivatives<W, kTaps, kDims> {
 public:
  static void run(const Windows<W>& windows, const Lattice& lattice,
                  const Differentiation<W>& task) {
    if (lattice.stride[0] != 1) {
      write_interior<false>(windows, lattice, task);
    } else if (kTaps == 2 && task.channels == 1) {
      write_interior<true, kTaps == 2>(windows, lattice, task);
    } else {
      write_interior<true>(windows, lattice, task);
    }
    write_rest(windows, lattice, task);
  }

 private:
  using Base = Derivatives<W, kTaps, kDims>;
  using Base::add, Base::zero, typename Base::Gradient, typename Base::Row, typename Base::V;

  template <class LoadRow>
  static HWY_INLINE Gradient derivatives_of(const Windows<W>& windows, std::ptrdiff_t i,
                                            const LoadRow& load_row) {
    const auto entry = [i](const W* table) FOVEAL_LAMBDA { return hn::Load(Tag<W>(), table + i); };
    return Base::of(windows, entry, load_row);
  }

  template <bool kDense, bool kOnePlane = false>
  static HWY_NOINLINE void write_interior(const Windows<W>& windows, const Lattice& lattice,
                                          const Differentiation<W>& given) {
    Differentiation<W> task = given;  // The stores cannot change this copy.
    if constexpr (kOnePlane) task.channels = 1;
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    Gradient earlier[kRunPixels / kLanes<W>];
    for (std::int64_t first = 0; first < task.channels; first += kPlanesPerVector) {
      const std::int64_t end = std::min(task.channels, first + kPlanesPerVector);
      const auto differentiate = [&](std::ptrdiff_t i, const auto& offsets) FOVEAL_LAMBDA {
        Gradient sums = first == 0 ? zero() : earlier[i / kLanes<W>];
#pragma GCC unroll 1
        for (std::int64_t c = first; c < end; ++c) {
          const W* plane = task.input + c * task.input_channel_stride;
          const W* factors = task.grad_output + c * task.grad_channel_stride + i;
          offsets.prefetch_past(plane, task.ahead);
          prefetch(factors, task.run_ahead);
          const auto row = [&](int y, int z) FOVEAL_LAMBDA {
            return gather_row<kTaps, kDense>(plane + y * strides[1] + z * strides[2], offsets,
                                             strides[0]);
          };
          add(sums, hn::LoadU(Tag<W>(), factors), derivatives_of(windows, i, row));
        }
        if (end == task.channels) return store_gradients(windows, i, sums, task);
        earlier[i / kLanes<W>] = sums;
      };
      for_each_interior<kDense && kDims == 2>(windows, differentiate);
    }
  }

  static HWY_INLINE Gradient edge_derivatives(const Windows<W>& windows, int i,
                                              const Edges<W, kTaps, kDims>& edges, const W* plane,
                                              const Lattice& lattice, V fill) {
    if constexpr (kTaps == 2) {
      constexpr int kSlices = kDims - 1;
      const LaneOffsets<W> offsets(edges.offsets);
      Row rows[kSlices][2];
      for (int z = 0; z < kSlices; ++z) {
        for_each_tap<2, false>([&](int y) FOVEAL_LAMBDA {
          const W* base = plane + y * lattice.stride[1] + z * lattice.stride[2];
          rows[z][y] = gather_pair(base, offsets, lattice.stride[0]);
          edges.move_back(0, rows[z][y][0], rows[z][y][1], fill, fill);
        });
        for (int x = 0; x < 2; ++x) edges.move_back(1, rows[z][0][x], rows[z][1][x], fill, fill);
      }
      if constexpr (kDims == 3) {
        for (int y = 0; y < 2; ++y) {
          for (int x = 0; x < 2; ++x) edges.move_back(2, rows[0][y][x], rows[1][y][x], fill, fill);
        }
      }
      return derivatives_of(windows, i, [&](int y, int z) FOVEAL_LAMBDA { return rows[z][y]; });
    } else {
      return derivatives_of(windows, i, [&](int y, int z) FOVEAL_LAMBDA {
        auto row_inside = edges.inside[1][y];
        if constexpr (kDims == 3) row_inside = hn::And(row_inside, edges.inside[2][z]);
        Row row;
        for (int x = 0; x < 4; ++x) {
          const V value = gather_span<1>(plane, edges.offsets[(z * 4 + y) * 4 + x])[0];
          row[x] = hn::IfThenElse(hn::And(row_inside, edges.inside[0][x]), value, fill);
        }
        return row;
      });
    }
  }

  static HWY_NOINLINE void write_rest(const Windows<W>& windows, const Lattice& lattice,
                                      const Differentiation<W>& task) {
    const Tag<W> d;
    const V fill = hn::Set(d, task.fill);
    for (const int i : windows.edge) {
      const Edges<W, kTaps, kDims> edges(windows, lattice, i);
      Gradient sums = zero();
      for (std::int64_t c = 0; c < task.channels; ++c) {
        const W* plane = task.input + c * task.input_channel_stride;
        const W* factors = task.grad_output + c * task.grad_channel_stride + i;
        if constexpr (kTaps == 2) LaneOffsets<W>(edges.offsets).prefetch_past(plane, task.ahead);
        prefetch(factors, task.run_ahead);
        add(sums, load_first(d, factors, windows.count - i),
            edge_derivatives(windows, i, edges, plane, lattice, fill));
      }
      for (V& sum : sums) sum = hn::IfThenZeroElse(outside_lanes(windows, i), sum);
      store_gradients(windows, i, sums, task, i + kLanes<W> <= windows.count);
    }
    for (const int i : windows.outside) store_gradients(windows, i, zero(), task);
  }
};

// Lanes are channels, until the sums of a vector's pixels are folded into one lane each.
template <class W, int kTaps, int kDims>
class PackedDerivative : Derivatives<W, kTaps, kDims> {
 public:
  static void run(const Windows<W>& windows, const Lattice& lattice,
                  const Differentiation<W>& task) {
    with_fixed_channels<W, kTaps>(task.channels, [&]<int kChannels>() FOVEAL_LAMBDA {
      write_run<kChannels>(windows, lattice, task);
    });
  }

 private:
  using Base = Derivatives<W, kTaps, kDims>;
  using Base::add, Base::zero, typename Base::Gradient, typename Base::Row, typename Base::V;

  template <int kChannels>
  static HWY_NOINLINE void write_run(const Windows<W>& windows, const Lattice& lattice,
                                     const Differentiation<W>& given) {
    const Differentiation<W> task = given;  // The stores cannot change this copy.
    const std::int64_t channels = kChannels > 0 ? kChannels : task.channels;
    const PixelWalk<const W, kDims, kChannels> walk(windows, task.input, lattice, task.sweep);
    const std::ptrdiff_t* strides = walk.strides;
    const int count = windows.count;
    Gradient pixels[kLanes<W>];
    std::fill_n(pixels, kLanes<W>, zero());
    for (int i = 0; i < count; i += kLanes<W>) {
      const auto interior = [&](std::ptrdiff_t pixel, const W* corner) FOVEAL_LAMBDA {
        const auto load_tap = [&](int x, int y, int z, std::int64_t c) FOVEAL_LAMBDA {
          return hn::Load(Tag<W>(), corner + x * strides[0] + y * strides[1] + z * strides[2] + c);
        };
        pixels[pixel - i] = sum_channels(windows, pixel, task.grad_output, channels, load_tap);
      };
      walk.visit(i, interior, [&](std::ptrdiff_t pixel) FOVEAL_LAMBDA {
        const bool is_edge = windows.offset[pixel] == kEdgeOffset;
        pixels[pixel - i] = is_edge ? edge_sums(windows, lattice, given, pixel) : zero();
      });
      Gradient sums;
      for (int axis = 0; axis < kDims; ++axis) sums[axis] = fold<kLanes<W>>(pixels, axis);
      store_gradients(windows, i, sums, task, i + kLanes<W> <= count);
    }
  }

  // Each of the pixels' sums along one axis, in a share of the lanes.
  template <int kPixels>
  static HWY_INLINE V fold(const Gradient* pixels, int axis) {
    if constexpr (kPixels == 1) {
      return pixels[0][axis];
    } else {
      const V lower = fold<kPixels / 2>(pixels, axis);
      const V upper = fold<kPixels / 2>(pixels + kPixels / 2, axis);
      return hn::ConcatEven(Tag<W>(), upper, lower) + hn::ConcatOdd(Tag<W>(), upper, lower);
    }
  }

  template <class LoadTap>
  static HWY_INLINE Gradient sum_channels(const Windows<W>& windows, std::ptrdiff_t i,
                                          const W* factors, std::int64_t channels,
                                          const LoadTap& load_tap) {
    const auto entry = [i](const W* table) FOVEAL_LAMBDA { return hn::Set(Tag<W>(), table[i]); };
    Gradient sums = zero();
    for (std::int64_t c = 0; c < channels; c += kLanes<W>) {
      const auto load_row = [&](int y, int z) FOVEAL_LAMBDA {
        Row row;
        for (int x = 0; x < kTaps; ++x) row[x] = load_tap(x, y, z, c);
        return row;
      };
      add(sums, hn::Load(Tag<W>(), factors + i * channels + c), Base::of(windows, entry, load_row));
    }
    return sums;
  }

  static HWY_NOINLINE Gradient edge_sums(const Windows<W>& windows, const Lattice& lattice,
                                         const Differentiation<W>& task, std::ptrdiff_t i) {
    const TapOffsets<kTaps, kDims> offsets(windows, lattice, i);
    alignas(simd::kDefaultVectorBytes) W fill[kLanes<W>];
    std::fill_n(fill, kLanes<W>, task.fill);
    const auto load_tap = [&](int x, int y, int z, std::int64_t c) FOVEAL_LAMBDA {
      // One axis outside makes the sum negative, and no branch depends on it.
      std::int64_t offset = std::int64_t{offsets.along[0][x]} + offsets.along[1][y];
      if constexpr (kDims == 3) offset += offsets.along[2][z];
      return hn::Load(Tag<W>(), offset < 0 ? fill : task.input + offset + c);
    };
    return sum_channels(windows, i, task.grad_output, task.channels, load_tap);
  }
};

}  // namespace

template <class W>
DifferentiateKernel<W> pick_differentiate(int taps, int dims, bool packed) {
  return (packed ? pick_window<W, PackedDerivative> : pick_window<W, PlanarDerivative>)(taps, dims);
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
DifferentiateKernel<W> differentiate_kernel(int taps, int dims, bool packed) {
  return FOVEAL_DISPATCH(pick_differentiate<W>)(taps, dims, packed);
}

template DifferentiateKernel<float> differentiate_kernel(int, int, bool);
template DifferentiateKernel<double> differentiate_kernel(int, int, bool);

}  // namespace foveal::sampling
#endif

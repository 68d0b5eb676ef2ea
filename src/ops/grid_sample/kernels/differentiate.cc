// The gradient by the positions, with one output pixel in each lane.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/kernels/differentiate.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/grid_sample/kernels/edges-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

template <class W, int kTaps, int kDims>
struct Differentiate {
  using V = Vec<W>;
  using Row = std::array<V, kTaps>;

  static void run(const Windows<W>& windows, const Lattice& lattice,
                  const Differentiation<W>& task) {
    (lattice.stride[0] == 1 ? add_interior<true> : add_interior<false>)(windows, lattice, task);
    add_edges(windows, lattice, task);
  }

 private:
  // The blend of the axes so far, and its slope along each of them.
  struct Sloped {
    V value;
    V slope[kDims];
  };

  // Blends part(0), part(1), ... along kAxis.
  template <int kAxis, class Part>
  static HWY_INLINE Sloped combine(const Windows<W>& windows, int i, const Part& part) {
    Sloped parts[kTaps];
    for_each_tap<kTaps, (kAxis > 0)>([&](int k) FOVEAL_LAMBDA { parts[k] = part(k); });
    const auto blend = [&](const RunOf<W>* table, auto term) FOVEAL_LAMBDA {
      return weighted_sum<kTaps>(
          [&](int k) FOVEAL_LAMBDA { return hn::Load(Tag<W>(), table[k] + i); }, term);
    };
    const auto value = [&](int k) FOVEAL_LAMBDA { return parts[k].value; };
    Sloped result{};
    result.value = blend(windows.weight[kAxis], value);
    result.slope[kAxis] = kTaps == 2 ? value(1) - value(0) : blend(windows.slope[kAxis], value);
    for (int axis = 0; axis < kAxis; ++axis) {
      result.slope[axis] =
          blend(windows.weight[kAxis], [&](int k) FOVEAL_LAMBDA { return parts[k].slope[axis]; });
    }
    return result;
  }

  // load_row(y, z) gives the taps of one row of the windows at pixel i. One tap's value is taken
  // off them all, which changes no slope and keeps a large mean from costing precision.
  template <class LoadRow>
  static HWY_INLINE Sloped slopes_of(const Windows<W>& windows, int i, const LoadRow& load_row) {
    const Row first_row = load_row(0, 0);
    const auto slice = [&](int z) FOVEAL_LAMBDA {
      return combine<1>(windows, i, [&](int y) FOVEAL_LAMBDA {
        const Row row = y == 0 && z == 0 ? first_row : load_row(y, z);
        return combine<0>(windows, i, [&](int x) FOVEAL_LAMBDA {
          return Sloped{row[x] - first_row[0], {}};
        });
      });
    };
    if constexpr (kDims == 2) {
      return slice(0);
    } else {
      return combine<2>(windows, i, slice);
    }
  }

  template <bool kDense>
  static void add_interior(const Windows<W>& windows, const Lattice& lattice,
                           const Differentiation<W>& given) {
    const Differentiation<W> task = given;  // The stores cannot change this copy.
    const Tag<W> d;
    const std::ptrdiff_t strides[] = {lattice.stride[0], lattice.stride[1], lattice.stride[2]};
    for (std::int64_t first = 0; first < task.channels; first += kPlanesPerVector) {
      const std::int64_t end = std::min(task.channels, first + kPlanesPerVector);
      for (const int i : windows.interior) {
        const LaneOffsets<W> offsets(windows.offset + i);
        V sums[kDims];
        for (int axis = 0; axis < kDims; ++axis) sums[axis] = hn::LoadU(d, task.sums[axis] + i);
#pragma GCC unroll 1
        for (std::int64_t c = first; c < end; ++c) {
          const W* plane = task.input + c * task.input_channel_stride;
          const W* factors = task.grad_output + c * task.grad_channel_stride + i;
          prefetch(plane + offsets.of[0], task.ahead);
          prefetch(factors, task.run_ahead);
          const Sloped blend = slopes_of(windows, i, [&](int y, int z) FOVEAL_LAMBDA {
            return gather_row<kTaps, kDense>(plane + y * strides[1] + z * strides[2], offsets,
                                             strides[0]);
          });
          for (int axis = 0; axis < kDims; ++axis) {
            sums[axis] = hn::MulAdd(hn::LoadU(d, factors), blend.slope[axis], sums[axis]);
          }
        }
        for (int axis = 0; axis < kDims; ++axis) hn::StoreU(sums[axis], d, task.sums[axis] + i);
      }
    }
  }

  static HWY_INLINE Sloped edge_slopes(const Windows<W>& windows, int i,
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
      return slopes_of(windows, i, [&](int y, int z) FOVEAL_LAMBDA { return rows[z][y]; });
    } else {
      return slopes_of(windows, i, [&](int y, int z) FOVEAL_LAMBDA {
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

  static HWY_NOINLINE void add_edges(const Windows<W>& windows, const Lattice& lattice,
                                     const Differentiation<W>& task) {
    const Tag<W> d;
    const V fill = hn::Set(d, task.fill);
    for (const int i : windows.edge) {
      const Edges<W, kTaps, kDims> edges(windows, lattice, i);
      const auto outside = outside_lanes(windows, i);
      V sums[kDims];
      for (int axis = 0; axis < kDims; ++axis) sums[axis] = hn::LoadU(d, task.sums[axis] + i);
      for (std::int64_t c = 0; c < task.channels; ++c) {
        const W* plane = task.input + c * task.input_channel_stride;
        const Sloped blend = edge_slopes(windows, i, edges, plane, lattice, fill);
        const V factor =
            load_first(d, task.grad_output + c * task.grad_channel_stride + i, windows.count - i);
        for (int axis = 0; axis < kDims; ++axis) {
          sums[axis] = hn::MulAdd(factor, blend.slope[axis], sums[axis]);
        }
      }
      for (int axis = 0; axis < kDims; ++axis) {
        hn::StoreU(hn::IfThenZeroElse(outside, sums[axis]), d, task.sums[axis] + i);
      }
    }
  }
};

}  // namespace

template <class W>
DifferentiateKernel<W> pick_differentiate(int taps, int dims) {
  if (taps == 2) return dims == 2 ? Differentiate<W, 2, 2>::run : Differentiate<W, 2, 3>::run;
  return dims == 2 ? Differentiate<W, 4, 2>::run : Differentiate<W, 4, 3>::run;
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class W>
DifferentiateKernel<W> differentiate_kernel(int taps, int dims) {
  return FOVEAL_DISPATCH(pick_differentiate<W>)(taps, dims);
}

template DifferentiateKernel<float> differentiate_kernel(int, int);
template DifferentiateKernel<double> differentiate_kernel(int, int);

}  // namespace foveal::sampling
#endif

// Locating has a point in each lane, and the other steps a channel.

#include "sampling/cpu/kernels/point_kernels.h"

#include <algorithm>
#include <type_traits>

#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/point_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/lambda.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
using IndexTag = hn::Rebind<std::int32_t, Tag<T>>;
template <class T>
constexpr int kLanes = HWY_LANES(T);

template <class T>
HWY_INLINE hn::Vec<IndexTag<T>> to_integers(Vec<T> whole) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::ConvertTo(IndexTag<T>(), whole);
  } else {
    return hn::DemoteTo(IndexTag<T>(), whole);
  }
}

// It rounds as torch's grid_sample does on 2 * location - 1, with one fused step. That decides on
// which side of a pixel's centre the derivative is taken, and a fresh model samples only there.
template <class T>
void unnormalize_points(const PointArrays<T> points, std::int64_t count, const T* pairs) {
  const Tag<T> d;
  const Vec<T> one = hn::Set(d, 1);
  const Vec<T> half = hn::Set(d, T{0.5});
  const auto to_pixels = [&](Vec<T> location, const T* size) FOVEAL_LAMBDA {
    return hn::MulSub((location + location - one) + one, hn::Load(d, size) * half, half);
  };
  for (std::int64_t i = 0; i < count; i += kLanes<T>) {
    Vec<T> x, y;
    hn::LoadInterleaved2(d, pairs + 2 * i, x, y);
    hn::Store(to_pixels(x, points.width + i), d, points.x + i);
    hn::Store(to_pixels(y, points.height + i), d, points.y + i);
  }
}

template <class T>
void locate_points(const PointArrays<T> points, std::int64_t count) {
  const Tag<T> d;
  const IndexTag<T> di;
  const Vec<T> one = hn::Set(d, 1);
  for (std::int64_t i = 0; i < count; i += kLanes<T>) {
    const Vec<T> x = hn::Load(d, points.x + i);
    const Vec<T> y = hn::Load(d, points.y + i);
    const Vec<T> column = hn::Floor(x);
    const Vec<T> row = hn::Floor(y);
    const auto inside = hn::And(hn::And(x >= hn::Neg(one), x < hn::Load(d, points.width + i)),
                                hn::And(y >= hn::Neg(one), y < hn::Load(d, points.height + i)));
    const auto is_inside = to_integers<T>(hn::IfThenElseZero(inside, one)) > hn::Zero(di);
    const auto pitch = hn::Load(di, points.pitch + i);
    const auto top = hn::Load(di, points.origin + i) +
                     to_integers<T>(hn::IfThenElseZero(inside, row)) * pitch +
                     to_integers<T>(hn::IfThenElseZero(inside, column));
    hn::Store(hn::IfThenElseZero(is_inside, top), di, points.top + i);
    hn::Store(hn::IfThenElseZero(is_inside, top + pitch), di, points.bottom + i);

    const Vec<T> across = x - column;
    const Vec<T> down = y - row;
    hn::Store(across, d, points.across + i);
    hn::Store(down, d, points.down + i);
    const Vec<T> factor = hn::Load(d, points.factor + i);
    const Vec<T> rows[] = {(one - down) * factor, down * factor};
    for (int r = 0; r < 2; ++r) {
      hn::Store(rows[r] * (one - across), d, points.weight[2 * r] + i);
      hn::Store(rows[r] * across, d, points.weight[2 * r + 1] + i);
    }
  }
}

// Covers the channels from `c` on exactly, with calls of body.operator()<vectors>(tag, first
// channel) for blocks of kWidth channels, and then of ever half as many.
template <class T, int kWidth = 4 * kLanes<T>, class Body>
HWY_INLINE void for_each_block(std::int64_t channels, const Body& body, std::int64_t c = 0) {
  constexpr int kVectors = std::max(1, kWidth / kLanes<T>);
  for (; c + kWidth <= channels; c += kWidth) {
    body.template operator()<kVectors>(hn::CappedTag<T, kWidth / kVectors>(), c);
  }
  // No vector has between one lane and 16 bytes.
  constexpr int kNext = kWidth * sizeof(T) > 16 ? kWidth / 2 : 1;
  if constexpr (kWidth > 1) {
    if (c < channels) for_each_block<T, kNext>(channels, body, c);
  }
}

template <class T>
void blend_points(const PointArrays<T> points, std::int64_t count, const T* pixels,
                  std::int64_t stride, const ResultRows<T> results) {
  T* result = results.data;
  for (std::int64_t first = 0; first < count; first += results.points, result += results.stride) {
    for_each_block<T>(
        results.channels, [&]<int kVectors, class D>(D d, std::int64_t c) FOVEAL_LAMBDA {
          constexpr int kStep = hn::MaxLanes(D());
          // A sum for each row of the windows, to halve the chain of dependent additions.
          hn::Vec<D> upper[kVectors];
          hn::Vec<D> lower[kVectors];
          for (int v = 0; v < kVectors; ++v) upper[v] = lower[v] = hn::Zero(d);
          std::int64_t i = first;
          do {
            const T* top = pixels + c + points.top[i] * stride;
            const T* bottom = pixels + c + points.bottom[i] * stride;
            const auto add = [&](hn::Vec<D>* sums, const T* pixel, int tap) FOVEAL_LAMBDA {
              const hn::Vec<D> weight = hn::Set(d, points.weight[tap][i]);
              for (int v = 0; v < kVectors; ++v) {
                sums[v] = hn::MulAdd(weight, hn::LoadU(d, pixel + v * kStep), sums[v]);
              }
            };
            add(upper, top, 0);
            add(lower, bottom, 2);
            add(upper, top + stride, 1);
            add(lower, bottom + stride, 3);
          } while (++i < first + results.points);
          for (int v = 0; v < kVectors; ++v)
            hn::StoreU(upper[v] + lower[v], d, result + c + v * kStep);
        });
  }
}

template <class T>
void scatter_points(const PointArrays<T> points, std::int64_t count, T* pixels, std::int64_t stride,
                    const ResultRows<const T> gradients) {
  const T* row = gradients.data;
  for (std::int64_t first = 0; first < count; first += gradients.points, row += gradients.stride) {
    for_each_block<T>(
        gradients.channels, [&]<int kVectors, class D>(D d, std::int64_t c) FOVEAL_LAMBDA {
          constexpr int kStep = hn::MaxLanes(D());
          hn::Vec<D> gradient[kVectors];
          for (int v = 0; v < kVectors; ++v) gradient[v] = hn::LoadU(d, row + c + v * kStep);
          for (std::int64_t i = first; i < first + gradients.points; ++i) {
            T* const top = pixels + c + points.top[i] * stride;
            T* const bottom = pixels + c + points.bottom[i] * stride;
            const auto add = [&](T* pixel, int tap) FOVEAL_LAMBDA {
              const hn::Vec<D> weight = hn::Set(d, points.weight[tap][i]);
              for (int v = 0; v < kVectors; ++v, pixel += kStep) {
                hn::StoreU(hn::MulAdd(weight, gradient[v], hn::LoadU(d, pixel)), d, pixel);
              }
            };
            add(top, 0);
            add(top + stride, 1);
            add(bottom, 2);
            add(bottom + stride, 3);
          }
        });
  }
}

// Adds each 16-byte block of a vector to `to`.
template <class D>
HWY_INLINE void add_blocks(D d, hn::Vec<D> blocks, hn::TFromD<D>* to) {
  if constexpr (hn::MaxLanes(D()) * sizeof(*to) <= 16) {
    hn::StoreU(hn::LoadU(d, to) + blocks, d, to);
  } else {
    const hn::Half<D> half;
    add_blocks(half, hn::LowerHalf(half, blocks) + hn::UpperHalf(half, blocks), to);
  }
}

// Adds the lanes of vectors[k] to totals[k]. The four share their shuffles.
template <class D>
HWY_INLINE void add_lanes(D d, const hn::Vec<D> (&vectors)[4], hn::TFromD<D> (&totals)[4]) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    for (int k = 0; k < 4; ++k) totals[k] += hn::GetLane(vectors[k]);
  } else {
    const auto paired = [&](auto unit, hn::Vec<D> first, hn::Vec<D> second) FOVEAL_LAMBDA {
      const auto a = hn::BitCast(unit, first);
      const auto b = hn::BitCast(unit, second);
      return hn::BitCast(d, hn::InterleaveLower(unit, a, b)) +
             hn::BitCast(d, hn::InterleaveUpper(unit, a, b));
    };
    const hn::Vec<D> low = paired(d, vectors[0], vectors[1]);
    const hn::Vec<D> high = paired(d, vectors[2], vectors[3]);
    if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
      add_blocks(d, paired(hn::Repartition<double, D>(), low, high), totals);
    } else {
      add_blocks(d, low, totals);
      add_blocks(d, high, totals + 2);
    }
  }
}

// A sample is corner + across * right + down * below + across * down * twist, and the derivatives
// follow from the gradient's dot products with those four. Differences are taken first, or smooth
// maps would lose their derivatives to cancellation.
template <class T>
void differentiate_points(const PointArrays<T> points, std::int64_t count, const T* pixels,
                          std::int64_t stride, const ResultRows<const T> gradients) {
  const T* row = gradients.data;
  for (std::int64_t first = 0; first < count; first += gradients.points, row += gradients.stride) {
    for (std::int64_t i = first; i < first + gradients.points; ++i) {
      const T* top = pixels + points.top[i] * stride;
      const T* bottom = pixels + points.bottom[i] * stride;
      T products[4] = {};
      const auto add_block = [&]<int kVectors, class D>(D d, std::int64_t c) FOVEAL_LAMBDA {
        hn::Vec<D> sums[] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
        for (int v = 0; v < kVectors; ++v, c += hn::MaxLanes(d)) {
          const auto factor = hn::LoadU(d, row + c);
          const auto top_left = hn::LoadU(d, top + c);
          const auto bottom_left = hn::LoadU(d, bottom + c);
          const auto along_top = hn::LoadU(d, top + stride + c) - top_left;
          const auto along_bottom = hn::LoadU(d, bottom + stride + c) - bottom_left;
          sums[0] = hn::MulAdd(factor, top_left, sums[0]);
          sums[1] = hn::MulAdd(factor, along_top, sums[1]);
          sums[2] = hn::MulAdd(factor, bottom_left - top_left, sums[2]);
          sums[3] = hn::MulAdd(factor, along_bottom - along_top, sums[3]);
        }
        add_lanes(d, sums, products);
      };
      for_each_block<T>(gradients.channels, add_block);
      const auto [corner, right, below, twist] = products;
      const T by_x = right + points.down[i] * twist;
      points.by_x[i] = points.factor[i] * by_x;
      points.by_y[i] = points.factor[i] * (below + points.across[i] * twist);
      points.by_factor[i] = corner + points.down[i] * below + points.across[i] * by_x;
    }
  }
}

}  // namespace

template <class T>
PointKernels<T> point_kernels() {
  return {unnormalize_points<T>, locate_points<T>, blend_points<T>, scatter_points<T>,
          differentiate_points<T>};
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

template <class T>
PointKernels<T> point_kernels() {
  return FOVEAL_DISPATCH_AVX512(point_kernels<T>)();
}

template PointKernels<float> point_kernels();
template PointKernels<double> point_kernels();

}  // namespace foveal::sampling
#endif

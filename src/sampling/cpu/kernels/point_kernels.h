#pragma once

#include "sampling/cpu/points.h"

namespace foveal::sampling {

// The first pixels belong to no map. Both rows of a window that is outside its map lie there.
inline constexpr std::int64_t kOutsidePixels = 2;

// The steps of a PointRun. `pixels` is at the rows' first channel, and `stride` counts elements.
template <class T>
struct PointKernels {
  void (*unnormalize)(PointArrays<T> points, std::int64_t count, const T* pairs);
  void (*locate)(PointArrays<T> points, std::int64_t count);
  void (*blend)(PointArrays<T> points, std::int64_t count, const T* pixels, std::int64_t stride,
                ResultRows<T> results);
  void (*scatter)(PointArrays<T> points, std::int64_t count, T* pixels, std::int64_t stride,
                  ResultRows<const T> gradients);
  void (*differentiate)(PointArrays<T> points, std::int64_t count, const T* pixels,
                        std::int64_t stride, ResultRows<const T> gradients);
};

template <class T>
PointKernels<T> point_kernels();

}  // namespace foveal::sampling

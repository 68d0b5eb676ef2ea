#pragma once

#include <limits>
#include <span>

#include "ops/grid_sample/traversal.h"

// How the CPU's backward is cut into tasks. The plan's images are aligned, hold the type that is
// blended and fit the lanes, and grad_output is not empty and has one pixel stride.
namespace foveal::sampling {

// One task: some channels of one image, and one share of the work on them.
struct Part {
  std::int64_t image, group, share;
  std::int64_t channel, channels;
};

// Only `shares` depends on the threads, and nothing on strides, so neither changes any sum.
struct BackwardSplit {
  BackwardSplit(const SampleBackwardPlan& plan, int threads);

  Part operator[](std::int64_t task) const;

  // Whether a part's channels are worked on side by side, in scratch memory.
  bool packs;
  Groups groups;
  Tiling tiling;
  double nanoseconds_per_group;
  // A share is a band of the input's gradient, and a range of tiles of the coordinates'.
  std::int64_t shares;
  std::int64_t tasks;
};

// A band is made of layers: rows in 2-D, slices in 3-D. This is their axis in an image.
inline int layer_axis(const Sampler& sampler) { return 5 - sampler.dims; }

// Indices along one axis, from `begin` up to `end`.
struct Reach {
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();
};

// No tap of the windows that is inside the image, even a folded one, lies beyond this.
template <class W>
Reach reach_of(const Windows<W>& windows, int axis) {
  std::int32_t low = windows.first[axis][0];
  std::int32_t high = low;
  for (const std::int32_t first : std::span(windows.first[axis], windows.count)) {
    low = std::min(low, first);
    high = std::max(high, first);
  }
  return {std::int64_t{low} - 1, std::int64_t{high} + 5};
}

// A part's channels of grad_output for one run, in the form that the kernels take.
template <class W>
struct RunGradients {
  const W* data;
  std::int64_t channel_stride;
  std::ptrdiff_t ahead;  // As in Transfer.
};

}  // namespace foveal::sampling

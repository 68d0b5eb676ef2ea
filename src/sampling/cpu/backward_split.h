#pragma once

#include "sampling/cpu/traversal.h"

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

// A part's channels of grad_output for one run, in the form that the kernels take.
template <class W>
struct RunGradients {
  const W* data;
  std::int64_t channel_stride;
  // The next run's, as in Transfer.
  std::ptrdiff_t ahead;
  Sweep sweep;
};

}  // namespace foveal::sampling

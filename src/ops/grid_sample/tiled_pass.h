#pragma once

#include "ops/grid_sample/traversal.h"

namespace foveal::sampling {

// The forward pass over some images and channels of a plan: those of `input` and `output`, whose
// first image is the plan's `first_image`. The input is aligned and fits the lanes, and the output
// is aligned and has one pixel stride.
void sample_tiles(const SamplePlan& plan, const Sources& sources, const TensorView& input,
                  const MutableTensorView& output, std::int64_t first_image,
                  const Context& context);

}  // namespace foveal::sampling

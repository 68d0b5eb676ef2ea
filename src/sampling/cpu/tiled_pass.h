#pragma once

#include "sampling/cpu/packing.h"

namespace foveal::sampling {

// The forward pass of a plan. The input is aligned and fits the lanes, and the output is aligned
// and has one pixel stride.
void sample_tiles(const SamplePlan& plan, const Sources& sources, const TensorView& input,
                  const MutableTensorView& output, const Context& context);

// The same for some channels of image `n` alone.
void sample_tiles(const SamplePlan& plan, const Sources& sources, PackedCopy& input,
                  const MutableTensorView& output, std::int64_t n, const Context& context);

}  // namespace foveal::sampling

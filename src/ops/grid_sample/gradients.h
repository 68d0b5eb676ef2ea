#pragma once

#include "ops/grid_sample/traversal.h"

// The two independent passes of the CPU's backward. The plan's images are aligned, hold W and fit
// the lanes, and grad_output is not empty and has one pixel stride.
namespace foveal::sampling {

template <class W>
void write_input_gradient(const SampleBackwardPlan& plan, const Sources& sources,
                          const Context& context);

// The mode is not nearest, and grad_output's pixels are adjacent.
template <class W>
void write_coordinates_gradient(const SampleBackwardPlan& plan, const Sources& sources,
                                const Context& context);

}  // namespace foveal::sampling

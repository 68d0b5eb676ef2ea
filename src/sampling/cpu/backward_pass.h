#pragma once

#include "sampling/plan.h"

namespace foveal::sampling {

// Writes the gradients of a plan that BackwardSplit takes, whose images hold W. With nearest it has
// no grad_coordinates.
template <class W>
void write_gradients(const SampleBackwardPlan& plan, const Context& context);

}  // namespace foveal::sampling

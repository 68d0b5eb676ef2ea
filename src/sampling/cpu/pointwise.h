#pragma once

#include "sampling/plan.h"

// Scalar kernels with 64-bit indices, for images that are too large for the vector code's lanes.
namespace foveal::sampling {

void sample_pointwise(const SamplePlan& plan, const Context& context);

// grad_output is not empty, and grad_input is float32 or float64.
void sample_backward_pointwise(const SampleBackwardPlan& plan, const Context& context);

}  // namespace foveal::sampling

#pragma once

#include "sampling/plan.h"

// The CPU's passes over a batch in stacks. They need what the tiled ones do, and return false,
// having done nothing, if the batch is not one for stacks.
namespace foveal::sampling {

bool sample_stacks(const SamplePlan& plan, const TensorView& input, const MutableTensorView& output,
                   const Context& context);

template <class W>
bool write_stacked_gradients(const SampleBackwardPlan& plan, const Context& context);

}  // namespace foveal::sampling

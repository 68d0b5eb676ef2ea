#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::python {

// Whether every element of a float tensor on the CPU is finite and, to within the rounding of
// `limit`, no larger than it in magnitude. It stops soon after the first that is not.
bool is_bounded(const TensorView& values, double limit, Executor& executor);

}  // namespace foveal::python

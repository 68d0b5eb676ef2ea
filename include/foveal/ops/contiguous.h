#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// A C-contiguous copy of any view, even of one that is contiguous already.
Tensor contiguous(const TensorView& x, const Output& out = {}, const Context& context = {});

Spec infer_contiguous(const Spec& x);

}  // namespace foveal

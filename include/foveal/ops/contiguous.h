#pragma once

#include <string_view>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// A C-contiguous copy of any view, even of one that is contiguous already.
Tensor contiguous(const TensorView& x, const Output& out = {}, const Context& context = {});

Spec infer_contiguous(const Spec& x);

// How `contiguous` sees a view: without axes of size 1, and with neighbours merged where the
// strides allow. A single element has no axes, and an empty view has one.
struct CopyPlan {
  Shape shape;
  Strides byte_strides;
  std::string_view kernel;  // Names may change between releases.
};

CopyPlan plan_copy(const TensorView& x);

}  // namespace foveal

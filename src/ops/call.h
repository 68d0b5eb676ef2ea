#pragma once

#include <functional>
#include <initializer_list>

#include "foveal/context.h"
#include "foveal/registry.h"
#include "foveal/tensor.h"

// The steps that every call takes between inference and its kernel.
namespace foveal {

// An operator's tensor arguments, in the order of Operator::inputs.
using Inputs = std::initializer_list<std::reference_wrapper<const TensorView>>;

// The one device that the inputs are on. Throws if they differ or the operator cannot run there.
Device common_device(const Operator& op, Inputs inputs);

// The tensor to write a result of known shape into: `out` once it is checked, else a new one. It is
// on the inputs' common device.
Tensor prepare_output(const Operator& op, const Spec& result, Inputs inputs, const Output& out,
                      const Context& context);

}  // namespace foveal

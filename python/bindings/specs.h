#pragma once

#include "errors.h"
#include "foveal/shape.h"

namespace foveal::python {

bool is_spec(nb::handle object);
// A foveal.Spec's, or an array's.
Spec read_spec(Argument argument, nb::handle object);
// A foveal.Spec.
nb::object to_python(const Spec& spec);

nb::tuple to_tuple(const Shape& values);

}  // namespace foveal::python

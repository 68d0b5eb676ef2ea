#pragma once

#include "array.h"

// Inputs that are ordinary to a caller but not to the kernels: big-endian arrays, integer
// coordinates, classes as floats, and [] for no boxes. foveal/_inputs.py converts them.
namespace foveal::python {

// As borrow_array for reading, with the conversion if the input needs one.
Array borrow_input(Argument argument, nb::handle object, void* stream = nullptr);

// As read_spec, for what borrow_input would give.
Spec read_input_spec(Argument argument, nb::handle object);

}  // namespace foveal::python

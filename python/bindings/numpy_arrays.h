#pragma once

#include "array.h"

namespace foveal::python {

bool is_numpy_array(nb::handle object);
// Whether it is a NumPy array in the byte order that is not the machine's.
bool is_byte_swapped(nb::handle object);
nb::object as_numpy_array(Argument argument, nb::handle object);
Array borrow_numpy_array(Argument argument, nb::handle array, Access access);

// An array that shares the tensor's memory. `like`, if valid, is an array that lends its dtype,
// which is the only way to name one that NumPy's built-in numbers lack.
nb::object to_numpy_array(std::string_view op, const Tensor& tensor, nb::handle like);

}  // namespace foveal::python

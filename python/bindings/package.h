#pragma once

#include "errors.h"

namespace foveal::python {

// A class or function that foveal/_link.py has handed to the extension under this name.
nb::handle from_package(const char* name);

void bind_package(nb::module_& module);

}  // namespace foveal::python

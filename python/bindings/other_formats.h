#pragma once

#include "errors.h"
#include "foveal/image.h"

// The files for which the library has no decoder go to Pillow, through foveal/_pillow/files.py.
namespace foveal::python {

// Whether it has any bytes, and is neither a JPEG nor a PNG.
bool is_other_format(const ImageSource& source);

// Calls the package's `function` with the source and `options`. If that returns a reason in the
// place of a result, this throws a decode error with it.
nb::object ask_pillow(const char* function, Argument argument, const ImageSource& source,
                      const nb::tuple& options = {});

}  // namespace foveal::python

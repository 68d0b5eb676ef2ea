#include "call.h"

namespace foveal::python {

void bind_resize(nb::module_& /*module*/) {}

}  // namespace foveal::python

#include "call.h"

namespace foveal::python {

void bind_detection(nb::module_& /*module*/) {}

}  // namespace foveal::python

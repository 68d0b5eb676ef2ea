#include "call.h"

namespace foveal::python {

void bind_loading(nb::module_& /*module*/) {}

}  // namespace foveal::python

#include "call.h"

namespace foveal::python {

void bind_torch_support(nb::module_& /*module*/) {}

}  // namespace foveal::python

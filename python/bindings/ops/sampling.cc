#include "call.h"

namespace foveal::python {

void bind_sampling(nb::module_& /*module*/) {}

}  // namespace foveal::python

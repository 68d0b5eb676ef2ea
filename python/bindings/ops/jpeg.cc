#include "call.h"

namespace foveal::python {

void bind_jpeg(nb::module_& /*module*/) {}

}  // namespace foveal::python

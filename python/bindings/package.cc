#include "package.h"

#include <stdexcept>
#include <string>

namespace foveal::python {
namespace {

// A dict that lives as long as the process.
nb::handle linked;

}  // namespace

nb::handle from_package(const char* name) {
  const nb::handle found = PyDict_GetItemString(linked.ptr(), name);
  if (!found.is_valid()) throw std::logic_error(std::string("_core.link was not given ") + name);
  return found;
}

void bind_package(nb::module_& module) {
  linked = nb::dict().release();
  module.def("link",
             [](const nb::kwargs& objects) { nb::borrow<nb::dict>(linked).update(objects); });
}

}  // namespace foveal::python

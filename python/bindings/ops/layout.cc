#include "call.h"
#include "foveal/ops/contiguous.h"

namespace foveal::python {

void bind_layout(nb::module_& module) {
  define_operator(module, "contiguous", [](Call& call, nb::handle x, nb::handle out) {
    if (call.infers()) return call.infer({x});
    const TensorView view = call.input("x", x);
    const Output destination = call.output(out);
    return call.result(
        call.run([&](const Context& context) { return contiguous(view, destination, context); }));
  });
}

}  // namespace foveal::python

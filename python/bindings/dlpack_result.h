#pragma once

#include "errors.h"
#include "foveal/tensor.h"

namespace foveal::python {

// A CUDA result for callers other than torch's: an object with shape, dtype and the DLPack
// protocol. `stream` is the one that computes it.
nb::object to_dlpack_array(std::string_view op, const Tensor& tensor, void* stream);

void bind_dlpack_result(nb::module_& module);

}  // namespace foveal::python

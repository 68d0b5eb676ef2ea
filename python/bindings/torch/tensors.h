#pragma once

#include "array.h"
#include "foveal/context.h"

// Reaches torch through Python and DLPack alone, and only if the program has imported it.
namespace foveal::python {

bool is_torch_tensor(nb::handle object);
Array borrow_torch_tensor(Argument argument, nb::handle tensor, Access access);

// A contiguous tensor like those of torch.empty. `like`, if valid, lends its dtype.
Array new_torch_tensor(std::string_view op, const Shape& shape, DType dtype, Device device,
                       nb::handle like);

// Tells autograd that a tensor was written in place.
void mark_torch_tensor_changed(nb::handle tensor);

// The executor of calls whose first array is a torch tensor. Null means the default one.
Executor* torch_executor();
void set_torch_executor(Executor* executor);

}  // namespace foveal::python

#pragma once

#include "errors.h"
#include "foveal/tensor.h"

namespace foveal::python {

enum class Framework { kNumpy, kTorch, kDlpack };
enum class Access { kRead, kWrite };

// A Python array's elements, borrowed without a copy.
struct Array {
  TensorView view;
  nb::object owner;  // Keeps the elements alive. Unless it is kDlpack, it is the array itself.
  Framework framework;
  void* stream = nullptr;  // On CUDA, where the array's library queues its work.
};

// Borrows a NumPy array, a torch tensor or any DLPack array. For reading it also takes whatever
// numpy.asarray does, such as a nested list.
Array borrow_array(Argument argument, nb::handle object, Access access);

// The limit on rank, in an error that names the argument.
void check_rank_limit(Argument argument, int rank);

}  // namespace foveal::python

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
  // On CUDA, a stream on which the elements are ready: torch's current one, or the one asked for.
  void* stream = nullptr;
};

// Borrows a NumPy array, a torch tensor or any DLPack array. For reading it also takes whatever
// numpy.asarray does, such as a nested list. A DLPack producer is asked to order its work before
// `stream`'s.
Array borrow_array(Argument argument, nb::handle object, Access access, void* stream = nullptr);

// For a view of memory that is known to be writable.
inline MutableTensorView writable(const TensorView& view) {
  return {const_cast<void*>(view.data()), view.dtype(), view.shape(), view.byte_strides(),
          view.device()};
}

// The limit on rank, in an error that names the argument.
void check_rank_limit(Argument argument, int rank);

}  // namespace foveal::python

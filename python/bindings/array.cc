#include "array.h"

#include <string>

#include "dlpack_arrays.h"
#include "numpy_arrays.h"
#include "torch/tensors.h"

namespace foveal::python {

Array borrow_array(Argument argument, nb::handle object, Access access, void* stream) {
  if (is_numpy_array(object)) return borrow_numpy_array(argument, object, access);
  if (is_torch_tensor(object)) return borrow_torch_tensor(argument, object, access);
  if (nb::hasattr(object, "__dlpack__")) {
    return borrow_dlpack_array(argument, object, access, nullptr, stream);
  }
  if (access == Access::kWrite || object.is_none() || PyUnicode_Check(object.ptr())) {
    argument.refuse(ErrorCode::kUnsupportedType, "an array", object);
  }
  return borrow_numpy_array(argument, as_numpy_array(argument, object), access);
}

void check_rank_limit(Argument argument, int rank) {
  if (rank <= kMaxRank) return;
  argument.refuse(ErrorCode::kInvalidArgument, "must have at most " + std::to_string(kMaxRank) +
                                                   " dimensions, got " + std::to_string(rank));
}

}  // namespace foveal::python

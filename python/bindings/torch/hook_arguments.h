#pragma once

#include "call.h"

// The hooks pass on a program's tensors unchecked. A refusal sends the call to the original, so its
// words are never seen.
namespace foveal::python {

inline void require(const Call& call, bool holds) {
  if (!holds) call.argument("the arguments").refuse(ErrorCode::kInvalidArgument, "do not fit");
}

inline TensorView readable(Call& call, std::string_view name) {
  const TensorView view = call.input(name);
  require(call, view.device().is_cpu() && view.is_aligned() && !view.empty());
  return view;
}

inline TensorView dense(Call& call, std::string_view name, int rank) {
  const TensorView view = readable(call, name);
  require(call, view.is_contiguous() && view.rank() == rank);
  return view;
}

inline MutableTensorView new_output(Call& call) {
  const Output out = call.output();
  require(call, out && out->device().is_cpu() && !out->empty());
  advise_huge_pages(out->data(), static_cast<std::size_t>(out->byte_count()));
  return *out;
}

}  // namespace foveal::python

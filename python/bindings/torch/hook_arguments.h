#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "call.h"
#include "like_torch/color.h"

// The hooks pass on a program's tensors unchecked. A refusal sends the call to the original, so its
// words are never seen.
namespace foveal::python {

inline constexpr Choice<like_torch::Transforms> kTransforms[] = {
    {"v1", like_torch::Transforms::kV1}, {"v2", like_torch::Transforms::kV2}};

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

// A list or tuple of one Python number, or of one for each channel.
inline std::vector<float> for_each_channel(const Call& call, std::string_view name,
                                           std::int64_t channels) {
  PyObject* const numbers = call[name].ptr();
  require(call, PyList_CheckExact(numbers) || PyTuple_CheckExact(numbers));
  const std::int64_t count = PySequence_Size(numbers);
  require(call, count == 1 || count == channels);
  std::vector<float> result;
  result.reserve(static_cast<std::size_t>(channels));
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const nb::object number = nb::handle(numbers)[channel % count];
    require(call, PyFloat_Check(number.ptr()) || PyLong_CheckExact(number.ptr()));
    const double value = call.real(name, number);
    require(call, std::fabs(value) <= std::numeric_limits<float>::max());
    result.push_back(static_cast<float>(value));
  }
  return result;
}

}  // namespace foveal::python

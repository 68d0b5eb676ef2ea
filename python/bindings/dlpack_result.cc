#include "dlpack_result.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "dlpack_abi.h"
#include "gil.h"
#include "runtime/stream_order.h"
#include "specs.h"

namespace foveal::python {
namespace {

struct DeviceArray {
  DeviceArray(Tensor result, void* own_stream) : tensor(std::move(result)), stream(own_stream) {}
  DeviceArray(DeviceArray&&) = default;

  // The memory is freed in the order of its own stream, which knows nothing of a consumer's.
  ~DeviceArray() {
    if (!is_on_other_streams) return;
    const WithoutGil no_gil;
    runtime::wait_for_device(tensor.device());
    runtime::release_finished_arrays();
  }

  Tensor tensor;
  void* stream;
  bool is_on_other_streams = false;
};

nb::tuple shape_of(const DeviceArray& array) { return to_tuple(array.tensor.shape()); }

nb::tuple device_of(const DeviceArray& array) {
  return nb::make_tuple(nb::device::cuda::value, array.tensor.device().index);
}

// None means the legacy default stream, and -1 that the consumer takes care of the order itself.
void order_before(DeviceArray& array, nb::handle consumer) {
  const auto wanted =
      consumer.is_none() ? dlpack::kLegacyStream : nb::cast<std::intptr_t>(consumer);
  if (wanted == dlpack::stream_number(array.stream)) return;
  array.is_on_other_streams = true;
  if (wanted == -1) return;
  runtime::order_streams({array.tensor.device(), array.stream}, reinterpret_cast<void*>(wanted));
}

nb::object export_capsule(DeviceArray& array, const nb::kwargs& options) {
  const Tensor& tensor = array.tensor;
  order_before(array, options.get("stream", nb::none()));
  const auto* known =
      std::find_if(std::begin(dlpack::kDTypes), std::end(dlpack::kDTypes),
                   [&](const auto& entry) { return entry.second == tensor.dtype(); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(known->first),
                                static_cast<std::uint8_t>(8 * size_of(tensor.dtype())), 1};
  std::array<std::size_t, kMaxRank> shape{};
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape.begin());
  nb::ndarray<nb::array_api> exported(tensor.data(), static_cast<std::size_t>(tensor.rank()),
                                      shape.data(), nb::find(&array), nullptr, dtype,
                                      nb::device::cuda::value, tensor.device().index);
  return exported.cast(nb::rv_policy::reference).attr("__dlpack__")(**options);
}

}  // namespace

nb::object to_dlpack_array(std::string_view op, const Tensor& tensor, void* stream) {
  if (is_opaque(tensor.dtype())) {
    Argument{op, "the result"}.refuse(ErrorCode::kUnsupportedType,
                                      "is of no number type; pass torch tensors or out=");
  }
  return nb::cast(DeviceArray{tensor, stream});
}

void bind_dlpack_result(nb::module_& module) {
  nb::class_<DeviceArray>(module, "DeviceArray",
                          "A result on a CUDA device. Pass it to from_dlpack.")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype",
                   [](const DeviceArray& array) { return to_string(array.tensor.dtype()); })
      .def("__dlpack__", export_capsule)
      .def("__dlpack_device__", device_of);
}

}  // namespace foveal::python

#include "dlpack_arrays.h"

#include <string>

#include "dlpack_abi.h"
#include "runtime/stream_order.h"

namespace foveal::python {
namespace {

[[noreturn]] void refuse_export(Argument argument, const nb::python_error& error) {
  const std::string reason = to_text(error.value());
  argument.refuse(ErrorCode::kUnsupportedType,
                  "cannot be read through DLPack: " + reason.substr(0, reason.find('\n')));
}

[[noreturn]] void refuse_copy(Argument argument) {
  argument.refuse(ErrorCode::kInvalidArgument,
                  "must share its memory through DLPack, got a copy of it");
}

DType read_dtype(Argument argument, nb::dlpack::dtype dtype) {
  const std::uint32_t bits = std::uint32_t{dtype.bits} * dtype.lanes;
  if (bits % 8 != 0) argument.refuse(ErrorCode::kUnsupportedType, "must hold whole bytes");
  for (const auto& [code, known] : dlpack::kDTypes) {
    if (static_cast<dlpack::Code>(dtype.code) == code && dtype.lanes == 1 &&
        bits / 8 == size_of(known)) {
      return known;
    }
  }
  return opaque_dtype(bits / 8);
}

Device read_device(Argument argument, const dlpack::Tensor& tensor) {
  const nb::dlpack::device device = tensor.device;
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return {};
    case nb::device::cuda::value:
      return {DeviceType::kCuda, device.device_id};
    case nb::device::cuda_managed::value:
      return runtime::device_of_managed_memory(tensor.data);
    default:
      argument.refuse(ErrorCode::kDevice, "must be on the CPU or on CUDA, got DLPack device type " +
                                              std::to_string(device.device_type));
  }
}

TensorView read_view(Argument argument, const dlpack::Tensor& tensor) {
  check_rank_limit(argument, tensor.ndim);
  const DType dtype = read_dtype(argument, tensor.dtype);
  const Device device = read_device(argument, tensor);
  const Shape shape(std::span<const std::int64_t>(tensor.shape, tensor.shape + tensor.ndim));
  if (tensor.data == nullptr && std::find(shape.begin(), shape.end(), 0) == shape.end()) {
    argument.refuse(ErrorCode::kUnsupportedType, "has no memory behind it");
  }
  const void* data = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  if (tensor.strides == nullptr) return {data, dtype, shape, device};
  Strides strides;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    strides.push_back(shape[axis] > 1 ? tensor.strides[axis] * size_of(dtype) : size_of(dtype));
  }
  return {data, dtype, shape, strides, device};
}

Array borrow_through_api(Argument argument, nb::handle array, const dlpack::ExchangeApi& api) {
  dlpack::Tensor tensor;
  if (api.borrow(array.ptr(), &tensor) != 0) throw nb::python_error();
  Array borrowed{read_view(argument, tensor), nb::borrow(array), Framework::kDlpack};
  if (!borrowed.view.device().is_cpu() &&
      api.current_stream(tensor.device.device_type, tensor.device.device_id, &borrowed.stream) !=
          0) {
    throw nb::python_error();
  }
  return borrowed;
}

nb::object export_capsule(nb::handle array, void* consumer) {
  const int device_type = nb::cast<int>(nb::int_(array.attr("__dlpack_device__")()[0]));
  const bool has_stream =
      device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
  const nb::object stream = has_stream ? nb::cast(dlpack::stream_number(consumer)) : nb::none();
  try {
    return array.attr("__dlpack__")(
        nb::arg("stream") = stream,
        nb::arg("max_version") = nb::make_tuple(dlpack::kMajorVersion, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return array.attr("__dlpack__")(nb::arg("stream") = stream);  // Before DLPack 1.0.
}

const dlpack::Tensor& open_capsule(Argument argument, nb::handle capsule, Access access) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") == 0) {
    const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
    if (tensor == nullptr) throw nb::python_error();
    return *static_cast<const dlpack::Tensor*>(tensor);
  }
  const auto* versioned = static_cast<const dlpack::VersionedTensor*>(
      PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  // Only the version and the deleter keep their places from one major version to the next.
  if (versioned->version.major != dlpack::kMajorVersion) {
    argument.refuse(ErrorCode::kUnsupportedType, "must be exported as DLPack 1, got version " +
                                                     std::to_string(versioned->version.major));
  }
  if (access == Access::kWrite) {
    if ((versioned->flags & dlpack::kReadOnlyFlag) != 0) {
      argument.refuse(ErrorCode::kInvalidArgument, "must be writable");
    }
    if ((versioned->flags & dlpack::kIsCopiedFlag) != 0) refuse_copy(argument);
  }
  return versioned->tensor;
}

// The capsule is left unconsumed, so that its own destructor releases the tensor.
Array borrow_through_capsule(Argument argument, nb::handle array, Access access, void* stream) {
  const nb::object capsule = export_capsule(array, stream);
  const TensorView view = read_view(argument, open_capsule(argument, capsule, access));
  if (access == Access::kWrite && !view.empty()) {
    // Not every producer owns up to a copy, but two copies cannot have one address.
    const nb::object again = export_capsule(array, stream);
    if (read_view(argument, open_capsule(argument, again, access)).data() != view.data()) {
      refuse_copy(argument);
    }
  }
  return {view, capsule, Framework::kDlpack, stream};
}

}  // namespace

const dlpack::ExchangeApi* find_exchange_api(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return api->version.major == dlpack::kMajorVersion && api->borrow != nullptr ? api : nullptr;
}

Array borrow_dlpack_array(Argument argument, nb::handle array, Access access,
                          const dlpack::ExchangeApi* api, void* stream) {
  try {
    return api != nullptr ? borrow_through_api(argument, array, *api)
                          : borrow_through_capsule(argument, array, access, stream);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    refuse_export(argument, error);
  }
}

}  // namespace foveal::python

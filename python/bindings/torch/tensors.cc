#include "torch/tensors.h"

#include <array>
#include <atomic>
#include <string>

#include "dlpack_arrays.h"
#include "specs.h"

namespace foveal::python {
namespace {

nb::handle kept(nb::object object) { return object.release(); }

nb::object interned(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

// What torch.compile's own code allocates with. It skips the argument parser and the dispatcher,
// which are most of a tiny call's time. It is private, so it may be missing.
nb::object find_quick_empty(nb::handle torch) {
  nb::object found = nb::borrow(torch);
  for (const char* name : {"_C", "_dynamo", "guards", "_empty_strided_cpu"}) {
    found = nb::getattr(found, name, nb::none());
  }
  return found;
}

// What a call needs of torch, looked up once and kept for the life of the process.
struct Torch {
  explicit Torch(nb::handle torch)
      : module(torch.inc_ref()),
        tensor_type(kept(torch.attr("Tensor"))),
        empty(kept(torch.attr("empty"))),
        quick_empty(kept(find_quick_empty(torch))),
        empty_keywords(kept(nb::make_tuple(interned("dtype"), interned("device")))),
        cpu(kept(torch.attr("device")("cpu"))),
        is_neg(kept(tensor_type.attr("is_neg"))),
        exchange_api(find_exchange_api(tensor_type)) {
    for (std::size_t code = 0; code < dtypes.size(); ++code) {
      dtypes[code] =
          kept(nb::getattr(torch, to_string(static_cast<DType>(code)).c_str(), nb::none()));
    }
  }

  nb::handle module;
  nb::handle tensor_type;
  nb::handle empty;
  nb::handle quick_empty;
  nb::handle empty_keywords;
  nb::handle cpu;
  nb::handle is_neg;
  const dlpack::ExchangeApi* exchange_api;
  std::array<nb::handle, static_cast<std::size_t>(DType::kComplex128) + 1> dtypes;
};

const Torch* loaded_torch = nullptr;  // Guarded by the GIL.
std::atomic<Executor*> executor_for_torch = nullptr;

// Whether the program has imported it.
bool find_torch() {
  if (loaded_torch != nullptr) return true;
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!torch.is_valid() || !nb::hasattr(torch, "Tensor") || !nb::hasattr(torch, "empty")) {
    return false;
  }
  loaded_torch = new Torch(torch);
  return true;
}

bool is_lazily_negated(nb::handle tensor, DType dtype) {
  const bool is_complex = dtype >= DType::kComplex64;
  return loaded_torch->is_neg(tensor).is(Py_True) ||
         (is_complex && tensor.attr("is_conj")().is(Py_True));
}

Array borrow_memory(Argument argument, nb::handle tensor, Access access) {
  const dlpack::ExchangeApi* api = loaded_torch->exchange_api;
  // Before torch 2.10 there is only __dlpack__, which refuses a tensor that requires grad.
  Array array = api != nullptr ? borrow_dlpack_array(argument, tensor, access, api)
                               : borrow_dlpack_array(argument, tensor.attr("detach")(), access);
  array.owner = nb::borrow(tensor);
  array.framework = Framework::kTorch;
  return array;
}

// Null, with the Python error set, if torch has raised one.
nb::object call_empty(const Shape& shape, nb::handle dtype, Device device) {
  const Torch& torch = *loaded_torch;
  const nb::object sizes = to_tuple(shape);
  if (device.is_cpu() && !torch.quick_empty.is_none()) {
    const nb::object strides = to_tuple(contiguous_byte_strides(shape, DType::kUInt8));
    const std::array arguments = {sizes.ptr(), strides.ptr(), dtype.ptr()};
    return nb::steal(PyObject_Vectorcall(torch.quick_empty.ptr(), arguments.data(), 3, nullptr));
  }
  // A bare index means that CUDA device.
  const nb::object place = device.is_cpu() ? nb::borrow(torch.cpu) : nb::cast(device.index);
  const std::array arguments = {sizes.ptr(), dtype.ptr(), place.ptr()};
  return nb::steal(
      PyObject_Vectorcall(torch.empty.ptr(), arguments.data(), 1, torch.empty_keywords.ptr()));
}

}  // namespace

bool is_torch_tensor(nb::handle object) {
  if (!find_torch()) return false;
  return PyObject_TypeCheck(object.ptr(),
                            reinterpret_cast<PyTypeObject*>(loaded_torch->tensor_type.ptr())) != 0;
}

Array borrow_torch_tensor(Argument argument, nb::handle tensor, Access access) {
  Array array = borrow_memory(argument, tensor, access);
  if (access == Access::kWrite && tensor.attr("requires_grad").is(Py_True) &&
      loaded_torch->module.attr("is_grad_enabled")().is(Py_True)) {
    argument.refuse(ErrorCode::kInvalidArgument, "must not require grad");
  }
  // DLPack gives the stored values, without the tensor's negative and conjugate bits.
  if (!is_lazily_negated(tensor, array.view.dtype())) return array;
  if (access == Access::kWrite) {
    argument.refuse(ErrorCode::kInvalidArgument, "must not be a conjugate or negative view");
  }
  return borrow_memory(argument, tensor.attr("resolve_conj")().attr("resolve_neg")(), access);
}

Array new_torch_tensor(std::string_view op, const Shape& shape, DType dtype, Device device,
                       nb::handle like) {
  const Argument result{op, "the result"};
  if (!find_torch()) result.refuse(ErrorCode::kUnsupportedType, "needs torch to be imported");
  const Torch& torch = *loaded_torch;
  const nb::object torch_dtype = is_opaque(dtype)
                                     ? nb::object(like.attr("dtype"))
                                     : nb::borrow(torch.dtypes.at(static_cast<std::size_t>(dtype)));
  const nb::object tensor = call_empty(shape, torch_dtype, device);
  if (!tensor.is_valid()) {
    if (PyErr_ExceptionMatches(PyExc_RuntimeError) == 0) throw nb::python_error();
    const nb::python_error error;
    result.refuse(ErrorCode::kOutOfMemory, "could not be allocated: " + to_text(error.value()));
  }
  return borrow_memory(result, tensor, Access::kWrite);
}

void mark_torch_tensor_changed(nb::handle tensor) {
  loaded_torch->module.attr("autograd").attr("graph").attr("increment_version")(tensor);
}

Executor* torch_executor() { return executor_for_torch; }

void set_torch_executor(Executor* executor) { executor_for_torch = executor; }

}  // namespace foveal::python

#include "torch/copy_methods.h"

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "dlpack_abi.h"
#include "dlpack_arrays.h"

// The functions here hold no nb::object: Python ends a daemon thread by unwinding it without the
// GIL, and torch lets the GIL go.
namespace foveal::python {
namespace {

struct Method {
  const char* name;
  bool is_function;    // torch.name(x, ...), and not x.name(...).
  bool always_copies;  // Even a contiguous tensor.
  PyMethodDef* definition = nullptr;
  PyCFunction original = nullptr;
};

// All of this is guarded by the GIL.
std::array methods = {Method{"clone", false, true},       Method{"clone", true, true},
                      Method{"contiguous", false, false}, Method{"reshape", false, false},
                      Method{"reshape", true, false},     Method{"reshape_as", false, false},
                      Method{"flatten", false, false},    Method{"flatten", true, false},
                      Method{"ravel", false, false},      Method{"ravel", true, false}};
PyObject* gate = nullptr;
PyObject* settings = nullptr;
PyTypeObject* tensor_type = nullptr;
const dlpack::ExchangeApi* exchange_api = nullptr;
std::int64_t min_elements = 0;

bool has_thresholds() {
  static PyObject* const name = PyUnicode_InternFromString("thresholds");
  return nb::getattr(settings, name, nb::none()).is(Py_True);
}

// Most calls are on tensors that are small or contiguous, and these cost no Python.
bool is_worth_asking(const Method& method, PyObject* tensor, PyObject* keywords) {
  if (tensor == nullptr || PyObject_TypeCheck(tensor, tensor_type) == 0) return false;
  // A subclass with __torch_dispatch__, such as a fake tensor, has no memory to describe.
  static PyObject* const name = PyUnicode_InternFromString("__torch_dispatch__");
  const nb::handle type = reinterpret_cast<PyObject*>(Py_TYPE(tensor));
  const nb::handle plain = reinterpret_cast<PyObject*>(tensor_type);
  if (!type.is(plain) && !nb::getattr(type, name, nb::none()).is(nb::getattr(plain, name, type))) {
    return false;
  }
  if (method.always_copies) return true;
  dlpack::Tensor view;
  if (exchange_api->borrow(tensor, &view) != 0) {
    PyErr_Clear();
    return false;
  }
  std::int64_t elements = 1;
  bool is_contiguous = true;
  for (int axis = view.ndim - 1; axis >= 0; --axis) {
    is_contiguous &= view.shape[axis] == 1 || !view.strides || view.strides[axis] == elements;
    elements *= view.shape[axis];
  }
  // The keywords may ask for another memory format.
  if (is_contiguous && keywords == nullptr) return false;
  return elements >= min_elements || !has_thresholds();
}

PyObject* call(const Method& method, PyObject* self, PyObject* arguments, PyObject* keywords) {
  const auto original = [&] {
    if ((method.definition->ml_flags & METH_KEYWORDS) == 0) return method.original(self, arguments);
    return reinterpret_cast<PyCFunctionWithKeywords>(reinterpret_cast<void (*)()>(method.original))(
        self, arguments, keywords);
  };
  PyObject* tensor = self;
  if (method.is_function) {
    tensor = PyTuple_Size(arguments) > 0 ? PyTuple_GetItem(arguments, 0) : nullptr;
  }
  if (gate == nullptr || !is_worth_asking(method, tensor, keywords)) return original();

  PyObject* const held_gate = Py_NewRef(gate);
  PyObject* const guard = PyObject_CallFunctionObjArgs(
      held_gate, tensor, method.always_copies ? Py_True : Py_False, keywords, nullptr);
  Py_DECREF(held_gate);
  if (guard == nullptr) return nullptr;
  if (guard == Py_None) {
    Py_DECREF(guard);
    return original();
  }
  PyObject* const entered = PyObject_CallMethod(guard, "__enter__", nullptr);
  PyObject* const result = entered != nullptr ? original() : nullptr;
  if (entered != nullptr) {
    const nb::error_scope keep_the_error;
    Py_XDECREF(PyObject_CallMethod(guard, "__exit__", "OOO", Py_None, Py_None, Py_None));
  }
  Py_XDECREF(entered);
  Py_DECREF(guard);
  return result;
}

template <std::size_t kIndex>
PyObject* with_keywords(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return call(methods[kIndex], self, arguments, keywords);
}

template <std::size_t kIndex>
PyObject* without_keywords(PyObject* self, PyObject* arguments) {
  return call(methods[kIndex], self, arguments, nullptr);
}

template <std::size_t kIndex>
PyCFunction replacement() {
  if ((methods[kIndex].definition->ml_flags & METH_KEYWORDS) == 0) return without_keywords<kIndex>;
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(with_keywords<kIndex>));
}

// In the table from which the type's methods were made, and through which they still call. Null if
// it has a calling convention that the replacements lack.
PyMethodDef* find_definition(const Method& method, void* type) {
  auto* definition =
      static_cast<PyMethodDef*>(PyType_GetSlot(static_cast<PyTypeObject*>(type), Py_tp_methods));
  for (; definition != nullptr && definition->ml_name != nullptr; ++definition) {
    if (std::string_view(definition->ml_name) != method.name) continue;
    const int flags = definition->ml_flags & ~METH_STATIC;
    const bool is_known =
        flags == (METH_VARARGS | METH_KEYWORDS) || (flags == METH_NOARGS && !method.is_function);
    return is_known ? definition : nullptr;
  }
  return nullptr;
}

template <std::size_t kIndex>
void redirect(nb::handle functions) {
  Method& method = methods[kIndex];
  if (method.definition == nullptr) {
    void* const base = PyType_GetSlot(tensor_type, Py_tp_base);
    method.definition = find_definition(method, method.is_function ? functions.type().ptr() : base);
    if (method.definition == nullptr) return;
    method.original = method.definition->ml_meth;
  }
  method.definition->ml_meth = replacement<kIndex>();
}

}  // namespace

bool watch_copy_methods(nb::handle type, nb::handle functions, nb::handle new_gate,
                        nb::handle new_settings, std::int64_t fewest_elements) {
  exchange_api = find_exchange_api(type);
  if (exchange_api == nullptr) return false;
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  min_elements = fewest_elements;
  Py_DecRef(std::exchange(settings, new_settings.inc_ref().ptr()));
  Py_DecRef(std::exchange(gate, new_gate.inc_ref().ptr()));
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) { (redirect<kIndex>(functions), ...); }
  (std::make_index_sequence<methods.size()>());
  return true;
}

void unwatch_copy_methods() {
  for (const Method& method : methods) {
    if (method.definition != nullptr) method.definition->ml_meth = method.original;
  }
  Py_CLEAR(gate);
}

}  // namespace foveal::python

#include "numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <string>

namespace foveal::python {
namespace {

// By DType. NumPy has no bfloat16.
constexpr std::array kTypeNumbers = {NPY_BOOL,    NPY_UINT8,     NPY_INT8,      NPY_UINT16,
                                     NPY_INT16,   NPY_UINT32,    NPY_INT32,     NPY_UINT64,
                                     NPY_INT64,   NPY_FLOAT16,   NPY_NOTYPE,    NPY_FLOAT32,
                                     NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

DType read_dtype(Argument argument, PyArrayObject* array) {
  PyArray_Descr* descr = PyArray_DESCR(array);
  const nb::handle dtype(reinterpret_cast<PyObject*>(descr));
  const auto bytes = static_cast<std::uint32_t>(PyArray_ITEMSIZE(array));
  if (PyDataType_REFCHK(descr)) {
    argument.refuse(ErrorCode::kUnsupportedType, "an array of fixed-size values", dtype);
  }
  if (PyArray_ISBYTESWAPPED(array)) return opaque_dtype(bytes);
  int number = descr->type_num;
  if (PyTypeNum_ISINTEGER(number) && bytes == 8) {  // C has two 64-bit integers of each sign.
    number = PyTypeNum_ISSIGNED(number) ? NPY_INT64 : NPY_UINT64;
  }
  const auto* found = std::find(kTypeNumbers.begin(), kTypeNumbers.end(), number);
  if (found != kTypeNumbers.end()) return static_cast<DType>(found - kTypeNumbers.begin());
  const bool is_bfloat16 = PyTypeNum_ISUSERDEF(number) &&  // From the ml_dtypes package.
                           nb::str(dtype.attr("name")).equal(nb::str("bfloat16"));
  return is_bfloat16 ? DType::kBFloat16 : opaque_dtype(bytes);
}

// A new reference.
PyArray_Descr* result_descr(std::string_view op, DType dtype, nb::handle like) {
  if (like.is_valid()) {
    PyArray_Descr* descr = PyArray_DESCR(as_array(like));
    Py_IncRef(reinterpret_cast<PyObject*>(descr));
    return descr;
  }
  if (is_opaque(dtype) || dtype == DType::kBFloat16) {
    Argument{op, "the result"}.refuse(
        ErrorCode::kUnsupportedType,
        "is " + to_string(dtype) + ", which NumPy lacks; pass torch tensors or out=");
  }
  return PyArray_DescrFromType(kTypeNumbers.at(static_cast<std::size_t>(dtype)));
}

// On first use, for the reasons in foveal/_numpy.py.
void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

}  // namespace

bool is_numpy_array(nb::handle object) {
  import_numpy();
  return PyArray_Check(object.ptr());
}

bool is_byte_swapped(nb::handle object) {
  return is_numpy_array(object) && PyArray_ISBYTESWAPPED(as_array(object));
}

nb::object as_numpy_array(Argument argument, nb::handle object) {
  import_numpy();
  nb::object array = nb::steal(PyArray_FromAny(object.ptr(), nullptr, 0, 0, 0, nullptr));
  if (!array.is_valid() || PyArray_ISOBJECT(as_array(array))) {
    clear_conversion_error();
    argument.refuse(ErrorCode::kUnsupportedType, "an array", object);
  }
  return array;
}

Array borrow_numpy_array(Argument argument, nb::handle array, Access access) {
  PyArrayObject* raw = as_array(array);
  if (access == Access::kWrite && !PyArray_ISWRITEABLE(raw)) {
    argument.refuse(ErrorCode::kInvalidArgument, "must be writable");
  }
  check_rank_limit(argument, PyArray_NDIM(raw));
  Shape shape;
  Strides strides;
  for (int axis = 0; axis < PyArray_NDIM(raw); ++axis) {
    shape.push_back(PyArray_DIM(raw, axis));
    strides.push_back(PyArray_STRIDE(raw, axis));
  }
  return {TensorView(PyArray_DATA(raw), read_dtype(argument, raw), shape, strides),
          nb::borrow(array), Framework::kNumpy};
}

nb::object to_numpy_array(std::string_view op, const Tensor& tensor, nb::handle like) {
  import_numpy();
  std::array<npy_intp, kMaxRank> shape{};
  std::array<npy_intp, kMaxRank> strides{};
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape.begin());
  std::copy(tensor.byte_strides().begin(), tensor.byte_strides().end(), strides.begin());
  nb::object array = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, result_descr(op, tensor.dtype(), like), tensor.rank(), shape.data(),
      strides.data(), tensor.data(), NPY_ARRAY_WRITEABLE, nullptr));
  if (!array.is_valid()) throw nb::python_error();
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(new Owner(tensor.owner()),
                    [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace foveal::python

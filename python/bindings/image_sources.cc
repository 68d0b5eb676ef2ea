#include "image_sources.h"

#include <string>

#include "array.h"
#include "foveal/ops/contiguous.h"
#include "numpy_arrays.h"
#include "package.h"
#include "torch/tensors.h"

namespace foveal::python {
namespace {

ImageSource bytes_at(const void* data, std::int64_t size) {
  return std::span(static_cast<const std::uint8_t*>(data), static_cast<std::size_t>(size));
}

bool is_path(nb::handle object) {
  return PyUnicode_Check(object.ptr()) || nb::hasattr(object, "__fspath__");
}

BorrowedSource borrow_path(Argument argument, nb::handle object) {
  nb::object path = nb::steal(PyOS_FSPath(object.ptr()));
  if (path.is_valid() && PyUnicode_Check(path.ptr())) {
    path = nb::steal(PyUnicode_EncodeFSDefault(path.ptr()));
  }
  if (!path.is_valid()) {
    clear_conversion_error();
    argument.refuse(ErrorCode::kInvalidArgument, "a path that the file system can encode", object);
  }
  const auto size = static_cast<std::size_t>(PyBytes_Size(path.ptr()));
  return {std::string(PyBytes_AsString(path.ptr()), size), {}};
}

BorrowedSource borrow_buffer(nb::handle object) {
  if (PyBytes_Check(object.ptr())) {
    return {bytes_at(PyBytes_AsString(object.ptr()), PyBytes_Size(object.ptr())),
            nb::borrow(object)};
  }
  // While the view lives, a bytearray cannot be resized nor a memory map closed.
  nb::object view = nb::steal(PyMemoryView_GetContiguous(object.ptr(), PyBUF_READ, 'C'));
  if (!view.is_valid()) throw nb::python_error();
  Py_buffer buffer;
  if (PyObject_GetBuffer(view.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  ImageSource bytes = bytes_at(buffer.buf, buffer.len);
  PyBuffer_Release(&buffer);
  return {std::move(bytes), std::move(view)};
}

}  // namespace

bool is_array(nb::handle object) {
  if (PyBytes_Check(object.ptr()) || PyUnicode_Check(object.ptr())) return false;
  return is_numpy_array(object) || is_torch_tensor(object) || nb::hasattr(object, "__dlpack__");
}

bool is_binary_file(nb::handle object) {
  return !PyObject_CheckBuffer(object.ptr()) && !is_path(object) && nb::hasattr(object, "read") &&
         !nb::isinstance(object, nb::module_::import_("io").attr("TextIOBase"));
}

BorrowedSource borrow_source(Argument argument, nb::handle object, std::string_view expected) {
  if (PyBytes_Check(object.ptr())) return borrow_buffer(object);
  if (is_path(object)) return borrow_path(argument, object);
  if (is_array(object)) {
    Array array = borrow_array(argument, object, Access::kRead);
    BorrowedSource borrowed = borrow_source(argument, array.view);
    if (!borrowed.owner.is_valid()) borrowed.owner = std::move(array.owner);
    return borrowed;
  }
  if (PyObject_CheckBuffer(object.ptr())) return borrow_buffer(object);
  if (is_binary_file(object)) return read_from_file(argument, object, -1);
  argument.refuse(ErrorCode::kUnsupportedType, expected, object);
}

BorrowedSource borrow_source(Argument argument, const TensorView& array) {
  if (array.dtype() != DType::kUInt8) {
    argument.refuse(ErrorCode::kUnsupportedType, "must be uint8, got " + to_string(array.dtype()));
  }
  if (array.rank() != 1) {
    argument.refuse(ErrorCode::kInvalidArgument,
                    "must have 1 dimension, got " + std::to_string(array.rank()));
  }
  if (!array.device().is_cpu()) argument.refuse(ErrorCode::kDevice, "must be in host memory");
  if (array.is_contiguous()) return {bytes_at(array.data(), array.size(0)), {}};
  const Tensor copy = contiguous(array);
  return {bytes_at(copy.data(), copy.size(0)), to_numpy_array(argument.op, copy, {})};
}

BorrowedSource read_from_file(Argument argument, nb::handle file, std::int64_t count) {
  const nb::object data = count < 0 ? file.attr("read")() : file.attr("read")(count);
  if (!PyObject_CheckBuffer(data.ptr())) {
    argument.refuse(ErrorCode::kUnsupportedType, "a file whose read() gives bytes", file);
  }
  return borrow_buffer(data);
}

void warn(const char* category, const std::string& message) {
  // The text may quote a file name, which to_exception knows how to decode.
  const nb::str text(to_exception(Error(ErrorCode::kDecode, message)));
  constexpr int kCallerOfWrapper = 2;
  if (PyErr_WarnEx(from_package(category).ptr(), text.c_str(), kCallerOfWrapper) != 0)
    throw nb::python_error();
}

}  // namespace foveal::python

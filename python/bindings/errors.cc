#include "errors.h"

#include <new>

#include "package.h"

namespace foveal::python {
namespace {

const char* class_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "InvalidArgument";
    case ErrorCode::kUnsupportedType:
      return "UnsupportedType";
    case ErrorCode::kDecode:
      return "DecodeError";
    case ErrorCode::kFileNotFound:
      return "FileNotFound";
    case ErrorCode::kFileAccess:
      return "FileAccessError";
    case ErrorCode::kOutOfMemory:
      return "OutOfMemory";
    case ErrorCode::kDevice:
      return "DeviceError";
    case ErrorCode::kInterrupted:
      break;
  }
  return "Error";
}

void raise(const Error& error) {
  const nb::object exception = to_exception(error);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

}  // namespace

void Argument::refuse(ErrorCode code, std::string_view problem) const {
  throw Error(code, std::string(op).append(": ").append(name).append(" ").append(problem));
}

void Argument::refuse(ErrorCode code, std::string_view expected, nb::handle value) const {
  const std::string abridged = to_text(nb::module_::import_("reprlib").attr("repr")(value));
  refuse(code, std::string("must be ").append(expected).append(", got ").append(abridged));
}

std::string to_text(nb::handle value) {
  const nb::str text(value);
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

void clear_conversion_error() {
  if (PyErr_Occurred() == nullptr) return;
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
}

nb::object to_exception(const Error& error) {
  // A message may quote a file name, which need not be UTF-8.
  const std::string_view text = error.what();
  const nb::object message = nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
  if (!message.is_valid()) throw nb::python_error();
  return from_package(class_name(error.code()))(message);
}

void register_error_translation() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise(error);
    } catch (const std::bad_alloc&) {
      raise(Error(ErrorCode::kOutOfMemory, "allocate: out of memory"));
    }
  });
}

}  // namespace foveal::python

#include "arguments.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "numbers.h"

namespace foveal::python {

nb::handle Arguments::find(std::string_view name) const {
  const auto& names = signature_.parameters;
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? nb::handle() : values_[found - names.begin()];
}

nb::handle Arguments::operator[](std::string_view name) const {
  const nb::handle value = find(name);
  if (value.is_valid()) return value;
  throw std::logic_error(std::string(op()).append(" has no parameter ").append(name));
}

std::int64_t Arguments::integer(std::string_view name, nb::handle value) const {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  if (!index.is_valid()) {
    clear_conversion_error();
    argument(name).refuse(ErrorCode::kUnsupportedType, "an integer", value);
  }
  int overflow = 0;
  const std::int64_t result = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  if (overflow != 0) argument(name).refuse(ErrorCode::kInvalidArgument, "within int64", value);
  return result;
}

double Arguments::real(std::string_view name, nb::handle value) const {
  const double result = PyFloat_AsDouble(value.ptr());
  if (result == -1.0 && PyErr_Occurred() != nullptr) {
    clear_conversion_error();
    argument(name).refuse(ErrorCode::kUnsupportedType, "a number", value);
  }
  return result;
}

bool Arguments::flag(std::string_view name, nb::handle value) const {
  // Any truth value but a string's, since "false" would count as true.
  const int truth = PyUnicode_Check(value.ptr()) ? -1 : PyObject_IsTrue(value.ptr());
  if (truth < 0) {
    clear_conversion_error();
    argument(name).refuse(ErrorCode::kUnsupportedType, "True or False", value);
  }
  return truth != 0;
}

std::vector<std::int64_t> Arguments::integers(std::string_view name, nb::handle value) const {
  const nb::object items = as_builtin(value);
  if (!is_sequence(items)) {
    argument(name).refuse(ErrorCode::kUnsupportedType, "a sequence of integers", value);
  }
  std::vector<std::int64_t> result;
  result.reserve(kMaxRank);
  for (const nb::handle item : items) {
    if (PyIndex_Check(item.ptr()) == 0) {
      argument(name).refuse(ErrorCode::kUnsupportedType, "a sequence of integers", value);
    }
    result.push_back(integer(name, item));
  }
  return result;
}

Shape Arguments::shape(std::string_view name) const {
  const std::vector<std::int64_t> sizes = integers(name);
  if (sizes.size() > kMaxRank) {
    argument(name).refuse(ErrorCode::kInvalidArgument, "one size for each axis", (*this)[name]);
  }
  return Shape(sizes);
}

std::array<std::int64_t, 2> Arguments::pair(std::string_view name) const {
  const nb::handle value = (*this)[name];
  // Arrays have __index__ too, so only the length tells a pair from a number.
  if (PyLong_Check(value.ptr()) || PyObject_Length(value.ptr()) < 0) {
    clear_conversion_error();
    const std::int64_t both = integer(name, value);
    return {both, both};
  }
  const std::vector<std::int64_t> sides = integers(name, value);
  if (sides.size() != 2) {
    argument(name).refuse(ErrorCode::kInvalidArgument, "an integer or (height, width)", value);
  }
  return {sides[0], sides[1]};
}

std::size_t Arguments::choice_index(std::string_view name, nb::handle value,
                                    std::span<const std::string_view> names) const {
  if (PyUnicode_Check(value.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (text == nullptr) clear_conversion_error();
    const std::string_view given =
        text != nullptr ? std::string_view(text, static_cast<std::size_t>(size)) : "";
    const auto found = std::find(names.begin(), names.end(), given);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  }
  std::string expected;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) expected += i + 1 == names.size() ? " or " : ", ";
    expected.append("'").append(names[i]).append("'");
  }
  argument(name).refuse(ErrorCode::kInvalidArgument, expected, value);
}

}  // namespace foveal::python

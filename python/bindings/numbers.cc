#include "numbers.h"

namespace foveal::python {

nb::object as_builtin(nb::handle value) {
  const bool is_builtin = PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()) ||
                          PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
  return !is_builtin && nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
}

bool is_sequence(nb::handle value) {
  return PySequence_Check(value.ptr()) != 0 && !PyUnicode_Check(value.ptr()) &&
         !PyBytes_Check(value.ptr());
}

std::vector<double> read_numbers(Argument argument, nb::handle value) {
  const nb::object items = as_builtin(value);
  std::vector<double> numbers;
  for (const nb::handle item : is_sequence(items) ? items : nb::make_tuple(items)) {
    if (PyList_Check(item.ptr()) || PyTuple_Check(item.ptr())) {
      argument.refuse(ErrorCode::kInvalidArgument, "has too many dimensions");
    }
    numbers.push_back(PyFloat_AsDouble(item.ptr()));
    if (numbers.back() == -1.0 && PyErr_Occurred() != nullptr) {
      clear_conversion_error();
      argument.refuse(ErrorCode::kUnsupportedType, "a number or a sequence of numbers", value);
    }
  }
  return numbers;
}

std::vector<std::vector<double>> read_rows(Argument argument, nb::handle value, Flat flat) {
  const nb::object items = as_builtin(value);
  if (!is_sequence(items)) return {read_numbers(argument, items)};
  if (flat == Flat::kRow && nb::len(items) > 0 && !is_sequence(as_builtin(items[0]))) {
    return {read_numbers(argument, items)};
  }
  std::vector<std::vector<double>> rows;
  for (const nb::handle row : items) rows.push_back(read_numbers(argument, row));
  return rows;
}

}  // namespace foveal::python

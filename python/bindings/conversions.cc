#include "conversions.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "numpy_arrays.h"
#include "package.h"
#include "specs.h"

namespace foveal::python {
namespace {

constexpr std::string_view kCoordinates[] = {"boxes", "first", "second", "scores",
                                             "grid",  "flow",  "matrix", "theta"};
constexpr std::span<const std::string_view> kBoxes = std::span(kCoordinates).first(3);

// What is only copied keeps its byte order.
bool is_copied(Argument argument) { return argument.name == "x"; }

bool needs_conversion(Argument argument, const Array& array) {
  const TensorView& view = array.view;
  const DType dtype = view.dtype();
  if (is_opaque(dtype)) return !is_copied(argument) && is_byte_swapped(array.owner);
  if (array.framework == Framework::kDlpack && !view.device().is_cpu()) return false;
  if (view.rank() == 1 && view.size(0) == 0 && std::ranges::count(kBoxes, argument.name) != 0) {
    return true;
  }
  const bool is_index = dtype == DType::kInt32 || dtype == DType::kInt64;
  if (argument.name == "classes") return !is_index;
  if (!is_integer(dtype) || (is_index && argument.name == "matrix")) return false;
  return std::ranges::find(kCoordinates, argument.name) != std::end(kCoordinates);
}

nb::object converted(Argument argument, nb::handle object) {
  return from_package("converted_input")(argument.op, argument.name, object);
}

}  // namespace

Array borrow_input(Argument argument, nb::handle object, void* stream) {
  Array array = borrow_array(argument, object, Access::kRead, stream);
  if (!needs_conversion(argument, array)) return array;
  return borrow_array(argument, converted(argument, object), Access::kRead);
}

Spec read_input_spec(Argument argument, nb::handle object) {
  if (!is_spec(object)) return borrow_input(argument, object).view.spec();
  if (is_copied(argument)) return read_spec(argument, object);
  return read_spec(argument, converted(argument, object));
}

}  // namespace foveal::python

#include "specs.h"

#include <nanobind/stl/string_view.h>

#include "array.h"
#include "package.h"

namespace foveal::python {
namespace {

nb::handle spec_class() { return from_package("Spec"); }

}  // namespace

bool is_spec(nb::handle object) { return nb::isinstance(object, spec_class()); }

Spec read_spec(Argument argument, nb::handle object) {
  if (!is_spec(object)) return borrow_array(argument, object, Access::kRead).view.spec();
  const auto named = parse_dtype(nb::cast<std::string_view>(object.attr("dtype")));
  const DType dtype =
      named ? *named : opaque_dtype(nb::cast<std::uint32_t>(object.attr("_itemsize")));
  const nb::object bounds = object.attr("_bounds");
  if (bounds.is_none()) return {DynamicShape::unknown_rank(), dtype};
  DynamicShape shape;
  for (const nb::handle dim : bounds) {
    shape.push_back({nb::cast<std::int64_t>(dim[0]), nb::cast<std::int64_t>(dim[1])});
  }
  return {shape, dtype};
}

nb::object to_python(const Spec& spec) {
  const std::string dtype =
      is_opaque(spec.dtype) ? "V" + std::to_string(size_of(spec.dtype)) : to_string(spec.dtype);
  if (!spec.shape.has_rank()) return spec_class()(nb::none(), dtype.c_str());
  nb::list shape;
  for (const Dim dim : spec.shape.dims()) shape.append(nb::make_tuple(dim.lo, dim.hi));
  return spec_class()(shape, dtype.c_str());
}

nb::tuple to_tuple(const Shape& values) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(values.size()));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int i = 0; i < values.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
  }
  return tuple;
}

}  // namespace foveal::python

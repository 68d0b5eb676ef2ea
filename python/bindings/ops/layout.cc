#include <nanobind/stl/string_view.h>

#include "call.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/strided_slice.h"
#include "specs.h"

namespace foveal::python {
namespace {

// Inference also takes a Spec, and None for a value.
SliceIndices read_indices(const Call& call, std::string_view name, nb::handle indices) {
  if (!call.infers()) return SliceIndices(call.integers(name, indices));
  if (is_spec(indices)) {
    const Spec spec = read_spec(call.argument(name), indices);
    if (!is_integer(spec.dtype)) {
      call.argument(name).refuse(ErrorCode::kUnsupportedType, "integers", indices);
    }
    if (!spec.shape.has_rank()) return SliceIndices::unknown();
    if (spec.shape.rank() != 1) {
      call.argument(name).refuse(ErrorCode::kInvalidArgument, "1-D", indices);
    }
    return SliceIndices::unknown(spec.shape[0]);
  }
  if (!nb::isinstance<nb::list>(indices) && !nb::isinstance<nb::tuple>(indices)) {
    return SliceIndices(call.integers(name, indices));
  }
  std::vector<SliceIndices::Value> values;
  for (const nb::handle value : indices) values.push_back(call.optional_integer(name, value));
  return SliceIndices(std::move(values));
}

// Bits are read as Python reads them, so -1 has them all.
std::uint64_t read_mask(const Call& call, std::string_view name, nb::handle mask) {
  return static_cast<std::uint64_t>(call.integer(name, mask));
}

StridedSliceOptions read_slice(const Call& call, nb::handle begin, nb::handle end,
                               nb::handle strides, nb::handle begin_mask, nb::handle end_mask,
                               nb::handle ellipsis_mask, nb::handle new_axis_mask,
                               nb::handle shrink_axis_mask) {
  return {.begin = read_indices(call, "begin", begin),
          .end = read_indices(call, "end", end),
          .strides = strides.is_none() ? std::nullopt
                                       : std::optional(read_indices(call, "strides", strides)),
          .begin_mask = read_mask(call, "begin_mask", begin_mask),
          .end_mask = read_mask(call, "end_mask", end_mask),
          .ellipsis_mask = read_mask(call, "ellipsis_mask", ellipsis_mask),
          .new_axis_mask = read_mask(call, "new_axis_mask", new_axis_mask),
          .shrink_axis_mask = read_mask(call, "shrink_axis_mask", shrink_axis_mask)};
}

// target[slice] = values, for the gradient. `slice` holds strided_slice's eight arguments.
void write_slice(nb::handle target, const nb::tuple& slice, nb::handle values) {
  Call call("strided_slice_backward");
  const StridedSliceOptions options = read_slice(call, slice[0], slice[1], slice[2], slice[3],
                                                 slice[4], slice[5], slice[6], slice[7]);
  const TensorView source = call.input("grad", values);
  const TensorView part = strided_slice_view(call.output(target).value(), options);
  const MutableTensorView writable(const_cast<void*>(part.data()), part.dtype(), part.shape(),
                                   part.byte_strides(), part.device());
  call.run([&](const Context& context) { return contiguous(source, writable, context); });
}

Shape read_axes(const Arguments& arguments, std::string_view name, nb::handle axes) {
  const std::vector<std::int64_t> values = arguments.integers(name, axes);
  check_rank_limit(arguments.argument(name), static_cast<int>(values.size()));
  return Shape(values);
}

nb::list to_list(const SliceIndices& indices) {
  nb::list values;
  for (int entry = 0; entry < indices.length().lo; ++entry) values.append(*indices[entry]);
  return values;
}

nb::object match(nb::handle base_shape, nb::handle shape, nb::handle strides, nb::handle offset) {
  const Arguments arguments("match_strided_slice");
  const auto slice = match_strided_slice(
      read_axes(arguments, "base_shape", base_shape), read_axes(arguments, "shape", shape),
      read_axes(arguments, "strides", strides), arguments.integer("offset", offset));
  if (!slice) return nb::none();
  nb::dict keywords;
  keywords["begin"] = to_list(slice->begin);
  keywords["end"] = to_list(slice->end);
  keywords["strides"] = to_list(*slice->strides);
  keywords["begin_mask"] = slice->begin_mask;
  keywords["end_mask"] = slice->end_mask;
  keywords["ellipsis_mask"] = slice->ellipsis_mask;
  keywords["new_axis_mask"] = slice->new_axis_mask;
  keywords["shrink_axis_mask"] = slice->shrink_axis_mask;
  return keywords;
}

nb::tuple plan(nb::handle x) {
  const Array array = borrow_array({"plan_copy", "x"}, x, Access::kRead);
  const CopyPlan copy = plan_copy(array.view);
  return nb::make_tuple(to_tuple(copy.shape), to_tuple(copy.byte_strides),
                        size_of(array.view.dtype()), copy.kernel);
}

}  // namespace

void bind_layout(nb::module_& module) {
  define_operator(module, "contiguous", [](Call& call, nb::handle x, nb::handle out) {
    if (call.infers()) return call.infer({x});
    const TensorView view = call.input("x", x);
    const Output destination = call.output(out);
    return call.result(
        call.run([&](const Context& context) { return contiguous(view, destination, context); }));
  });

  define_operator(module, "strided_slice",
                  [](Call& call, nb::handle x, nb::handle begin, nb::handle end, nb::handle strides,
                     nb::handle begin_mask, nb::handle end_mask, nb::handle ellipsis_mask,
                     nb::handle new_axis_mask, nb::handle shrink_axis_mask, nb::handle out) {
                    const StridedSliceOptions options =
                        read_slice(call, begin, end, strides, begin_mask, end_mask, ellipsis_mask,
                                   new_axis_mask, shrink_axis_mask);
                    return call.apply(strided_slice, options, out, x);
                  });

  const auto any = nb::arg().none();
  module.def("match_strided_slice", match, any, any, any, any);
  module.def("write_strided_slice", write_slice);
  module.def("plan_copy", plan, any);
}

}  // namespace foveal::python

#include <nanobind/stl/string_view.h>

#include "define.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/strided_slice.h"
#include "specs.h"

namespace foveal::python {
namespace {

// Inference also takes a Spec, and None for a value.
SliceIndices read_indices(const Call& call, std::string_view name) {
  const nb::handle indices = call[name];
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
  for (const nb::handle value : indices) {
    values.push_back(value.is_none() ? std::nullopt : std::optional(call.integer(name, value)));
  }
  return SliceIndices(std::move(values));
}

// Bits are read as Python reads them, so -1 has them all.
std::uint64_t read_mask(const Call& call, std::string_view name) {
  return static_cast<std::uint64_t>(call.integer(name));
}

StridedSliceOptions read_slice(const Call& call) {
  return {.begin = read_indices(call, "begin"),
          .end = read_indices(call, "end"),
          .strides = call["strides"].is_none() ? std::nullopt
                                               : std::optional(read_indices(call, "strides")),
          .begin_mask = read_mask(call, "begin_mask"),
          .end_mask = read_mask(call, "end_mask"),
          .ellipsis_mask = read_mask(call, "ellipsis_mask"),
          .new_axis_mask = read_mask(call, "new_axis_mask"),
          .shrink_axis_mask = read_mask(call, "shrink_axis_mask")};
}

// out[slice] = x, for the gradient.
nb::object write_slice(Call& call) {
  const StridedSliceOptions options = read_slice(call);
  const TensorView source = call.input("x");
  const MutableTensorView part = writable(strided_slice_view(call.output().value(), options));
  call.run([&](const Context& context) { return contiguous(source, part, context); });
  return nb::none();
}

Shape read_axes(const Arguments& arguments, std::string_view name) {
  const std::vector<std::int64_t> values = arguments.integers(name);
  check_rank_limit(arguments.argument(name), static_cast<int>(values.size()));
  return Shape(values);
}

nb::list to_list(const SliceIndices& indices) {
  nb::list values;
  for (int entry = 0; entry < indices.length().lo; ++entry) values.append(*indices[entry]);
  return values;
}

nb::object match(const Call& call) {
  const auto slice = match_strided_slice(read_axes(call, "base_shape"), read_axes(call, "shape"),
                                         read_axes(call, "strides"), call.integer("offset"));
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

nb::object plan(Call& call) {
  const TensorView x = call.input("x");
  const CopyPlan copy = plan_copy(x);
  return nb::make_tuple(to_tuple(copy.shape), to_tuple(copy.byte_strides), size_of(x.dtype()),
                        copy.kernel);
}

nb::object copy(Call& call) {
  if (call.infers()) return call.infer();
  const TensorView x = call.input("x");
  const Output out = call.output();
  return call.result(call.run([&](const Context& context) { return contiguous(x, out, context); }));
}

}  // namespace

void bind_layout(nb::module_& module) {
  define_operator(module, "contiguous", {"out"}, copy);
  define_operator(module, "strided_slice", {"out"},
                  [](Call& call) { return call.apply(strided_slice, read_slice(call)); });
  define_variant(module, "write_strided_slice", "strided_slice", {"out"}, write_slice);
  define_function(module, "match_strided_slice", {"base_shape", "shape", "strides", "offset"},
                  match);
  define_function(module, "plan_copy", {"x"}, plan);
}

}  // namespace foveal::python

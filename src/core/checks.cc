#include "core/checks.h"

#include <algorithm>

namespace foveal {

void check_dtype(std::string_view op, std::string_view argument, DType dtype,
                 std::span<const DType> allowed) {
  if (std::find(allowed.begin(), allowed.end(), dtype) != allowed.end()) return;
  std::string names;
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (i > 0) names += i + 1 == allowed.size() ? " or " : ", ";
    names += to_string(allowed[i]);
  }
  fail_type(op, argument, " must be ", names, ", got ", dtype,
            is_opaque(dtype) ? " (not a number type in this machine's byte order)" : "");
}

void check_shape(std::string_view op, std::string_view argument, const DynamicShape& shape,
                 const DynamicShape& expected) {
  const auto may_be_equal = [](Dim a, Dim b) { return intersect(a, b).has_value(); };
  if (shape.has_rank() && expected.has_rank() &&
      !std::ranges::equal(shape.dims(), expected.dims(), may_be_equal)) {
    fail_argument(op, argument, " must have shape ", expected, ", got ", shape);
  }
}

}  // namespace foveal

#pragma once

#include <span>
#include <string_view>

#include "core/fail.h"
#include "foveal/shape.h"

// What shape functions are made of. Each check throws only if no concrete input could pass it, and
// returns what it has learnt.
namespace foveal {

// "op: boxes must be float32 or float64, got int64"
void check_dtype(std::string_view op, std::string_view argument, DType dtype,
                 std::span<const DType> allowed);

// "op: grad must have shape (2, 3), got (2, 4)"
void check_shape(std::string_view op, std::string_view argument, const DynamicShape& shape,
                 const DynamicShape& expected);

// The shape, given `rank` unknown dimensions if it had no rank. `form` reads like "[N, 4]".
inline DynamicShape check_rank(std::string_view op, std::string_view argument,
                               const DynamicShape& shape, int rank, std::string_view form) {
  if (!shape.has_rank()) return DynamicShape::of_rank(rank);
  if (shape.rank() != rank) fail_argument(op, argument, " must have shape ", form, ", got ", shape);
  return shape;
}

// The sizes that two dimensions share. `what` reads like "boxes and scores' length".
inline Dim check_same(std::string_view op, std::string_view what, Dim a, Dim b) {
  const auto both = intersect(a, b);
  if (!both) fail_argument(op, what, " must be equal, got ", a, " and ", b);
  return *both;
}

inline void check_size(std::string_view op, std::string_view what, Dim dim, std::int64_t size) {
  if (!dim.contains(size)) fail_argument(op, what, " must be ", size, ", got ", dim);
}

inline Dim check_at_least(std::string_view op, std::string_view what, Dim dim, std::int64_t least) {
  if (dim.hi < least) fail_argument(op, what, " must be at least ", least, ", got ", dim);
  return {std::max(dim.lo, least), dim.hi};
}

}  // namespace foveal

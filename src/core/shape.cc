#include "foveal/shape.h"

#include <ostream>

#include "core/arithmetic.h"
#include "core/fail.h"

namespace foveal {

void detail::throw_rank_too_high(std::size_t rank) {
  fail_argument("shape", "rank must be at most ", kMaxRank, ", got ", rank);
}

Dim operator+(Dim a, Dim b) { return {saturating_add(a.lo, b.lo), saturating_add(a.hi, b.hi)}; }

Dim operator*(Dim a, Dim b) {
  return {saturating_multiply(a.lo, b.lo), saturating_multiply(a.hi, b.hi)};
}

Dim DynamicShape::element_count() const {
  if (!has_rank_) return {};
  Dim count = 1;
  for (const Dim dim : dims_) count = count * dim;
  return count;
}

std::optional<Shape> DynamicShape::known() const {
  if (!has_rank_) return std::nullopt;
  Shape shape;
  for (const Dim dim : dims_) {
    if (!dim.is_known()) return std::nullopt;
    shape.push_back(dim.lo);
  }
  return shape;
}

bool DynamicShape::contains(const Shape& shape) const {
  return !has_rank_ || std::equal(dims_.begin(), dims_.end(), shape.begin(), shape.end(),
                                  [](Dim dim, std::int64_t size) { return dim.contains(size); });
}

std::optional<std::int64_t> Spec::max_bytes() const {
  const Dim bytes = shape.element_count() * size_of(dtype);
  return bytes.is_bounded() ? std::optional(bytes.hi) : std::nullopt;
}

std::ostream& operator<<(std::ostream& stream, Dim dim) {
  if (dim.is_known()) return stream << dim.lo;
  if (dim == Dim()) return stream << "None";
  stream << '(' << dim.lo << ", ";
  return dim.is_bounded() ? stream << dim.hi << ')' : stream << "None)";
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << DynamicShape(shape);
}

std::ostream& operator<<(std::ostream& stream, const DynamicShape& shape) {
  if (!shape.has_rank()) return stream << "(...)";
  stream << '(';
  for (int axis = 0; axis < shape.rank(); ++axis) stream << (axis > 0 ? ", " : "") << shape[axis];
  return stream << (shape.rank() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& stream, const Spec& spec) {
  return stream << spec.dtype << ' ' << spec.shape;
}

}  // namespace foveal

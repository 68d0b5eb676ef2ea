#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>

#include "foveal/axes.h"
#include "foveal/dtype.h"

namespace foveal {

using Shape = Axes<std::int64_t>;
using Strides = Axes<std::int64_t>;

// How a shape is read: (N, C, ...) or (N, ..., C). The order in memory comes from the strides.
enum class Layout { kChannelsFirst, kChannelsLast };

// The sizes that a dimension may have: lo to hi, inclusive. A known size has lo == hi.
struct Dim {
  static constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

  std::int64_t lo = 0;
  std::int64_t hi = kUnbounded;

  constexpr Dim() = default;
  constexpr Dim(std::int64_t size) : lo(size), hi(size) {}
  constexpr Dim(std::int64_t least, std::int64_t most) : lo(least), hi(most) {}

  constexpr bool is_known() const { return lo == hi; }
  constexpr bool is_bounded() const { return hi != kUnbounded; }
  constexpr bool contains(std::int64_t size) const { return lo <= size && size <= hi; }

  friend constexpr bool operator==(Dim, Dim) = default;
};

// The sizes that both allow, or nothing if there are none: (2,4) and (3,8) give (3,4).
constexpr std::optional<Dim> intersect(Dim a, Dim b) {
  const Dim both(std::max(a.lo, b.lo), std::min(a.hi, b.hi));
  return both.lo <= both.hi ? std::optional(both) : std::nullopt;
}

// The smallest range that holds both.
constexpr Dim hull(Dim a, Dim b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

constexpr Dim min(Dim a, Dim b) { return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)}; }

// Sums and products saturate at kUnbounded.
Dim operator+(Dim a, Dim b);
Dim operator*(Dim a, Dim b);

// A shape whose dimensions are ranges, and whose rank may be unknown.
class DynamicShape {
 public:
  DynamicShape() = default;  // A scalar.
  DynamicShape(std::initializer_list<Dim> dims) : dims_(dims) {}
  DynamicShape(const Axes<Dim>& dims) : dims_(dims) {}
  DynamicShape(const Shape& shape) {
    for (const std::int64_t size : shape) dims_.push_back(size);
  }

  static DynamicShape unknown_rank() {
    DynamicShape shape;
    shape.has_rank_ = false;
    return shape;
  }
  static DynamicShape of_rank(int rank) { return Axes<Dim>::filled(rank, Dim()); }

  bool has_rank() const { return has_rank_; }
  // These need has_rank().
  int rank() const { return dims_.size(); }
  const Axes<Dim>& dims() const { return dims_; }
  Dim operator[](int axis) const { return dims_[axis]; }
  Dim& operator[](int axis) { return dims_[axis]; }
  void push_back(Dim dim) { dims_.push_back(dim); }

  Dim element_count() const;
  // The plain shape, if the rank and every dimension are known.
  std::optional<Shape> known() const;
  bool contains(const Shape& shape) const;

  friend bool operator==(const DynamicShape&, const DynamicShape&) = default;

 private:
  Axes<Dim> dims_;
  bool has_rank_ = true;
};

// What is known of a tensor before it exists. Shape functions map specs to specs.
struct Spec {
  DynamicShape shape;
  DType dtype = DType::kFloat32;

  // The most memory that such a tensor can need, or nothing if that is unbounded.
  std::optional<std::int64_t> max_bytes() const;

  friend bool operator==(const Spec&, const Spec&) = default;
};

// Printed as in Python: (2, (1, 8), None).
std::ostream& operator<<(std::ostream& stream, Dim dim);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const DynamicShape& shape);
std::ostream& operator<<(std::ostream& stream, const Spec& spec);

}  // namespace foveal

#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// One value for each entry of a slice. Inference also takes unknown values, or an unknown length.
class SliceIndices {
 public:
  using Value = std::optional<std::int64_t>;

  SliceIndices() = default;
  SliceIndices(std::initializer_list<Value> values) : SliceIndices(std::vector(values)) {}
  explicit SliceIndices(std::span<const std::int64_t> values)
      : SliceIndices(std::vector<Value>(values.begin(), values.end())) {}
  explicit SliceIndices(std::vector<Value> values)
      : values_(std::move(values)), length_(std::ssize(values_)) {}

  static SliceIndices unknown(Dim length = {}) {
    SliceIndices indices;
    indices.length_ = length;
    return indices;
  }

  Dim length() const { return length_; }
  Value operator[](int entry) const {
    return entry < std::ssize(values_) ? values_[static_cast<std::size_t>(entry)] : std::nullopt;
  }

 private:
  std::vector<Value> values_;
  Dim length_ = 0;
};

// TensorFlow's StridedSlice. Entry i is begin[i]:end[i]:strides[i], unless bit i of a mask makes it
// something else. NumPy's x[1, ..., ::-1] is
//
//   {.begin = {1, 0, 0}, .end = {0, 0, 0}, .strides = SliceIndices{1, 1, -1},
//    .begin_mask = 0b100, .end_mask = 0b100, .ellipsis_mask = 0b010, .shrink_axis_mask = 0b001}
struct StridedSliceOptions {
  SliceIndices begin;
  SliceIndices end;
  std::optional<SliceIndices> strides;  // Ones by default.
  std::uint64_t begin_mask = 0;
  std::uint64_t end_mask = 0;
  // Where these three share a bit, the first of them counts.
  std::uint64_t ellipsis_mask = 0;
  std::uint64_t new_axis_mask = 0;
  std::uint64_t shrink_axis_mask = 0;
};

// A C-contiguous copy of the slice.
Tensor strided_slice(const TensorView& x, const StridedSliceOptions& options,
                     const Output& out = {}, const Context& context = {});

// The slice itself, in x's memory.
TensorView strided_slice_view(const TensorView& x, const StridedSliceOptions& options);

Spec infer_strided_slice(const Spec& x, const StridedSliceOptions& options);

// The slice of a C-contiguous base that has the shape and the elements of a view of it, or nothing
// if no single slice does. `strides` and `offset` count elements.
std::optional<StridedSliceOptions> match_strided_slice(const Shape& base_shape, const Shape& shape,
                                                       const Strides& strides,
                                                       std::int64_t offset = 0);

}  // namespace foveal

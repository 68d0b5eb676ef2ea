#include "foveal/tensor.h"

#include <bitset>
#include <ostream>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "foveal/context.h"

namespace foveal {
namespace {

// Checks that the bytes can be counted even with each 0 taken as 1, so that no stride overflows.
std::int64_t checked_element_count(const Shape& shape, DType dtype) {
  std::int64_t count = 1;
  std::int64_t bytes = std::max<std::int64_t>(size_of(dtype), 1);
  for (const std::int64_t size : shape) {
    if (size < 0) fail_argument("tensor", "sizes must not be negative, got ", shape);
    const auto grown = checked_multiply(bytes, std::max<std::int64_t>(size, 1));
    if (!grown) fail_argument("tensor", dtype, ' ', shape, " has more than 2^63 bytes");
    bytes = *grown;
    count *= size;
  }
  return count;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, Device device) {
  return device.is_cpu() ? stream << "cpu" : stream << "cuda:" << device.index;
}

Strides contiguous_byte_strides(const Shape& shape, DType dtype) {
  checked_element_count(shape, dtype);
  Strides strides = shape;
  std::int64_t stride = size_of(dtype);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

TensorView::TensorView(const void* data, DType dtype, const Shape& shape, Device device)
    : TensorView(data, dtype, shape, contiguous_byte_strides(shape, dtype), device) {}

TensorView::TensorView(const void* data, DType dtype, const Shape& shape,
                       const Strides& byte_strides, Device device)
    : data_(data),
      shape_(shape),
      byte_strides_(byte_strides),
      element_count_(checked_element_count(shape, dtype)),
      dtype_(dtype),
      device_(device) {
  if (byte_strides.size() != shape.size()) {
    fail_argument("tensor", "shape ", shape, " needs one stride per axis, got ", byte_strides);
  }
  if (data == nullptr && byte_count() > 0) {
    fail_argument("tensor", "data must not be null for shape ", shape);
  }
}

bool TensorView::is_contiguous() const {
  if (empty()) return true;
  std::int64_t expected = size_of(dtype_);
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && byte_strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

bool TensorView::is_aligned() const {
  const std::int64_t bytes = size_of(dtype_);
  if (bytes <= 1 || empty()) return true;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] > 1 && byte_strides_[axis] % bytes != 0) return false;
  }
  return reinterpret_cast<std::uintptr_t>(data_) % static_cast<std::uintptr_t>(bytes) == 0;
}

TensorView TensorView::permute(const Axes<int>& order) const {
  std::bitset<kMaxRank> seen;
  for (const int axis : order) {
    if (axis >= 0 && axis < rank()) seen.set(static_cast<std::size_t>(axis));
  }
  if (order.size() != rank() || static_cast<int>(seen.count()) != rank()) {
    fail_argument("permute", "order must name each of the ", rank(), " axes once");
  }
  TensorView permuted = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    permuted.shape_[axis] = shape_[order[axis]];
    permuted.byte_strides_[axis] = byte_strides_[order[axis]];
  }
  return permuted;
}

Tensor Tensor::uninitialized(const Shape& shape, DType dtype, Device device) {
  return default_allocator().allocate_result(shape, dtype, {.device = device});
}

}  // namespace foveal

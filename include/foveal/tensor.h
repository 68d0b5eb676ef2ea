#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "foveal/device.h"
#include "foveal/dtype.h"
#include "foveal/shape.h"

namespace foveal {

// Strides in bytes of a C-contiguous tensor. Throws if a size is negative or the total overflows.
Strides contiguous_byte_strides(const Shape& shape, DType dtype);

// Borrowed, read-only elements. Strides may be negative or zero, and the data unaligned.
class TensorView {
 public:
  // C-contiguous elements.
  TensorView(const void* data, DType dtype, const Shape& shape, Device device = {});
  // Strides are in bytes, as in NumPy. `data` points to the element whose indices are all 0.
  TensorView(const void* data, DType dtype, const Shape& shape, const Strides& byte_strides,
             Device device = {});

  template <class T>
  requires std::is_arithmetic_v<T> TensorView(const T* data, const Shape& shape, Device device = {})
      : TensorView(data, dtype_of<T>(), shape, device) {}

  template <class T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  int rank() const { return shape_.size(); }
  const Shape& shape() const { return shape_; }
  std::int64_t size(int axis) const { return shape_[axis]; }
  const Strides& byte_strides() const { return byte_strides_; }
  // In elements, so it needs is_aligned().
  std::int64_t stride(int axis) const { return byte_strides_[axis] / size_of(dtype_); }

  std::int64_t element_count() const { return element_count_; }
  std::int64_t byte_count() const { return element_count_ * size_of(dtype_); }
  bool empty() const { return element_count_ == 0; }
  Spec spec() const { return {shape_, dtype_}; }

  // C order without gaps. The strides of axes of size 1 do not count.
  bool is_contiguous() const;
  // Every element's address is a multiple of its size.
  bool is_aligned() const;

  // Axis i of the result is axis order[i] of this view.
  TensorView permute(const Axes<int>& order) const;

 private:
  const void* data_;
  Shape shape_;
  Strides byte_strides_;
  std::int64_t element_count_;
  DType dtype_;
  Device device_;
};

// Borrowed, writable elements.
class MutableTensorView : public TensorView {
 public:
  MutableTensorView(void* data, DType dtype, const Shape& shape, Device device = {})
      : TensorView(data, dtype, shape, device) {}
  MutableTensorView(void* data, DType dtype, const Shape& shape, const Strides& byte_strides,
                    Device device = {})
      : TensorView(data, dtype, shape, byte_strides, device) {}

  template <class T>
  requires(std::is_arithmetic_v<T> && !std::is_const_v<T>)
      MutableTensorView(T* data, const Shape& shape, Device device = {})
      : TensorView(data, shape, device) {}

  template <class T = void>
  T* data() const {
    return const_cast<T*>(TensorView::data<T>());
  }

  MutableTensorView permute(const Axes<int>& order) const {
    return MutableTensorView(TensorView::permute(order));
  }

 private:
  explicit MutableTensorView(const TensorView& writable) : TensorView(writable) {}
};

// A view that keeps its memory alive. Copies share the elements.
class Tensor : public MutableTensorView {
 public:
  // `owner` is null when the memory is the caller's, as for a result written to an Output.
  Tensor(const MutableTensorView& view, std::shared_ptr<void> owner)
      : MutableTensorView(view), owner_(std::move(owner)) {}

  // C-contiguous and uninitialised, from the default allocator.
  static Tensor uninitialized(const Shape& shape, DType dtype, Device device = {});

  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  std::shared_ptr<void> owner_;
};

// Where an operator writes its result: into the caller's view, which may be strided, or by default
// into a new tensor. A wrong shape, dtype or device, or overlap with an input, is refused before
// any write.
using Output = std::optional<MutableTensorView>;

}  // namespace foveal

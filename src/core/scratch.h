#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "core/arithmetic.h"
#include "foveal/context.h"

namespace foveal {

// `count` uninitialised elements of working memory from the context, aligned to a cache line.
template <class T>
class Scratch {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Scratch() = default;
  Scratch(const Context& context, std::int64_t count, Device device = {})
      : memory_(context.allocator->allocate_scratch(
            static_cast<std::size_t>(saturating_multiply(count, sizeof(T))),
            {device, context.stream})),
        count_(count) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::int64_t size() const { return count_; }
  T& operator[](std::int64_t index) const { return data()[index]; }
  T* begin() const { return data(); }
  T* end() const { return data() + count_; }
  std::span<T> span() const { return {begin(), end()}; }

 private:
  std::shared_ptr<void> memory_;
  std::int64_t count_ = 0;
};

// A C-contiguous, uninitialised tensor in working memory. It must not become a result.
inline Tensor scratch_tensor(const Context& context, const Shape& shape, DType dtype,
                             Device device = {}) {
  const Strides strides = contiguous_byte_strides(shape, dtype);
  const std::int64_t bytes = shape.empty() ? size_of(dtype) : shape[0] * strides[0];
  std::shared_ptr<void> memory = context.allocator->allocate_scratch(
      static_cast<std::size_t>(bytes), {device, context.stream});
  const MutableTensorView view(memory.get(), dtype, shape, strides, device);
  return {view, std::move(memory)};
}

}  // namespace foveal

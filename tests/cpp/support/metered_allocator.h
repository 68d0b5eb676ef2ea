#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>

#include "foveal/context.h"

namespace foveal::test {

// Records the most scratch memory that was in use at once.
class MeteredAllocator final : public Allocator {
 public:
  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override {
    std::shared_ptr<void> memory = default_allocator().allocate_scratch(bytes, where);
    const std::lock_guard lock(mutex_);
    peak_ = std::max(peak_, in_use_ += bytes);
    return {memory.get(), [this, memory, bytes](void* /*data*/) {
              const std::lock_guard release(mutex_);
              in_use_ -= bytes;
            }};
  }
  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override {
    return default_allocator().allocate_result(shape, dtype, where);
  }

  std::size_t peak() const { return peak_; }

 private:
  std::mutex mutex_;
  std::size_t in_use_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace foveal::test

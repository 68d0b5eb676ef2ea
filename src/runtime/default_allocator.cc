#include "core/fail.h"
#include "core/host_memory.h"
#include "foveal/context.h"

#ifdef FOVEAL_WITH_CUDA
#include "cuda/runtime.h"
#endif

namespace foveal {
namespace {

std::shared_ptr<void> allocate_on_device([[maybe_unused]] std::size_t bytes, Placement where) {
#ifdef FOVEAL_WITH_CUDA
  return cuda::allocate(bytes, where);
#else
  fail(ErrorCode::kDevice, "allocate", "memory on ", where.device,
       " needs a build with FOVEAL_CUDA=ON");
#endif
}

class DefaultAllocator final : public Allocator {
 public:
  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override {
    return where.device.is_cpu() ? allocate_host_scratch(bytes) : allocate_on_device(bytes, where);
  }

  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override {
    const Strides strides = contiguous_byte_strides(shape, dtype);
    // The strides count an empty axis as 1, so they cannot give the size.
    std::size_t bytes = size_of(dtype);
    for (const std::int64_t size : shape) bytes *= static_cast<std::size_t>(size);
    std::shared_ptr<void> memory =
        where.device.is_cpu() ? allocate_host(bytes) : allocate_on_device(bytes, where);
    const MutableTensorView view(memory.get(), dtype, shape, strides, where.device);
    return {view, std::move(memory)};
  }
};

constinit DefaultAllocator allocator;

}  // namespace

Allocator& default_allocator() { return allocator; }

void synchronize([[maybe_unused]] Placement where) {
#ifdef FOVEAL_WITH_CUDA
  if (!where.device.is_cpu()) cuda::Stream("synchronize", where).synchronize();
#endif
}

}  // namespace foveal

#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "foveal/device.h"
#include "foveal/function_ref.h"
#include "foveal/tensor.h"

namespace foveal {

// The threads that an operator may use. Implement it to run foveal on a pool of your own.
class Executor {
 public:
  virtual ~Executor() = default;

  // The most workers that are worth starting.
  virtual int concurrency() const = 0;
  // Calls `work` on up to `workers` threads, at least once, and returns when all calls have.
  // The calls share a queue, so they may as well run one after another. They never throw.
  virtual void run(int workers, FunctionRef<void()> work) = 0;
};

// Where memory is needed. On CUDA it is used, and then released, in the order of `stream`.
struct Placement {
  Device device;
  void* stream = nullptr;
};

// The memory that an operator uses. Both methods may be called from any of the executor's threads.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // Working memory, aligned to 64 bytes, that the operator releases before it returns.
  virtual std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) = 0;
  // A C-contiguous result, aligned to its element size.
  virtual Tensor allocate_result(const Shape& shape, DType dtype, Placement where) = 0;
};

// A small, lazy, fork-safe pool of get_num_threads() threads.
Executor& default_executor();
// Advises huge pages for large blocks, and keeps a bounded amount of scratch memory for reuse.
Allocator& default_allocator();

// Asks for huge pages behind a large block that has not been written yet. Faulting them in is about
// ten times cheaper than small pages. It does nothing for a small block or where they are missing.
void advise_huge_pages(void* data, std::size_t bytes);

// Returns once the work queued so far on the stream is done. It does nothing for the CPU.
void synchronize(Placement where);

struct Context {
  Executor* executor = &default_executor();
  Allocator* allocator = &default_allocator();
  // The cudaStream_t for tensors on a CUDA device.
  void* stream = nullptr;
  // Long calls poll it, from any of their threads, and throw kInterrupted once it returns true.
  std::function<bool()> interrupted = nullptr;
};

}  // namespace foveal

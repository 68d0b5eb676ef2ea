#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "foveal/context.h"

// The CUDA runtime as the operators need it, with no CUDA header in sight. Every status is checked.
// tests/cuda_on_host has a second implementation, over host memory.
namespace foveal::cuda {

// From the device's stream-ordered pool.
std::shared_ptr<void> allocate(std::size_t bytes, Placement where);

// A stream, whose device is current for as long as this lives. Failures are reported as `op`'s.
class Stream {
 public:
  Stream(std::string_view op, Placement where);
  Stream(std::string_view op, Device device, const Context& context)
      : Stream(op, {device, context.stream}) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  std::string_view op() const { return op_; }
  Device device() const { return where_.device; }
  void* handle() const { return where_.stream; }

  // These only queue work. `host` may be reused as soon as upload returns.
  void fill(void* memory, std::uint8_t value, std::size_t bytes) const;
  void zero(void* memory, std::size_t bytes) const { fill(memory, 0, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) const;
  void upload(void* to, const void* host, std::size_t bytes) const;

  // These wait for the stream.
  void download(void* host, const void* from, std::size_t bytes) const;
  void synchronize() const;

  // Whether a CUDA graph is being recorded, which forbids waiting.
  bool is_capturing() const;

  // Throws unless `status`, a cudaError_t, is cudaSuccess.
  void check(int status, std::string_view action) const;

 private:
  std::string_view op_;
  Placement where_;
  int previous_device_ = 0;
};

}  // namespace foveal::cuda

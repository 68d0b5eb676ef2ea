#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "foveal/context.h"

// The CUDA runtime as the operators need it, with no CUDA header in sight. Every status is checked.
// tests/cuda_on_host runs it on a stand-in for CUDA, over host memory.
namespace foveal::cuda {

// From the device's stream-ordered pool.
std::shared_ptr<void> allocate(std::size_t bytes, Placement where);

// The card on which memory was allocated.
int device_of(const void* memory);

// A device is current for as long as this lives, and then the thread has its own context again.
// To go back with cudaSetDevice would make a context on GPU 0 for a thread that had none.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

  int status() const { return status_; }  // A cudaError_t.

 private:
  int status_;
  bool has_switched_ = false;
  void* previous_context_ = nullptr;
};

// A point in a stream's work.
struct Event {
  int device;
  std::shared_ptr<void> handle;

  // Also if the device has failed, after which it reads nothing more.
  bool has_happened() const;
};

// A stream, whose device is current for as long as this lives. Failures are reported as `op`'s.
class Stream {
 public:
  Stream(std::string_view op, Placement where);
  Stream(std::string_view op, Device device, const Context& context)
      : Stream(op, {device, context.stream}) {}

  std::string_view op() const { return op_; }
  Device device() const { return where_.device; }
  void* handle() const { return where_.stream; }

  // These only queue work. `host` may be reused as soon as upload returns.
  void fill(void* memory, std::uint8_t value, std::size_t bytes) const;
  void zero(void* memory, std::size_t bytes) const { fill(memory, 0, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) const;
  void upload(void* to, const void* host, std::size_t bytes) const;
  Event record() const;
  void wait_for(const Event& event) const;

  // These wait for the stream.
  void download(void* host, const void* from, std::size_t bytes) const;
  void synchronize() const;
  void synchronize_device() const;

  // Whether a CUDA graph is being recorded, which forbids waiting.
  bool is_capturing() const;

  // Throws unless `status`, a cudaError_t, is cudaSuccess.
  void check(int status, std::string_view action) const;

 private:
  std::string_view op_;
  Placement where_;
  CurrentDevice current_;
};

}  // namespace foveal::cuda

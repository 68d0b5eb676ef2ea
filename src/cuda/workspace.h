#pragma once

#include <cstddef>
#include <cstdint>

#include "core/scratch.h"
#include "cuda/runtime.h"

namespace foveal::cuda {

// Lays out several arrays in one block, because an allocation costs about as much as a launch.
class Workspace {
 public:
  explicit Workspace(std::byte* memory) : memory_(memory) {}

  template <class T>
  void place(T*& array, std::int64_t count) {
    if (memory_ != nullptr) array = reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += round_up(count * static_cast<std::int64_t>(sizeof(T)), kAlignment);
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  static constexpr std::int64_t kAlignment = 64;

  std::byte* memory_;
  std::int64_t bytes_ = 0;
};

// Calls lay_out(workspace) twice: to measure the arrays, and then to set their pointers.
template <class LayOut>
Scratch<std::byte> allocate_workspace(const Stream& stream, const Context& context,
                                      const LayOut& lay_out) {
  Workspace measured(nullptr);
  lay_out(measured);
  Scratch<std::byte> memory(context, measured.bytes(), stream.device());
  Workspace placed(memory.data());
  lay_out(placed);
  return memory;
}

}  // namespace foveal::cuda

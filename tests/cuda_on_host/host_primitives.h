#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <typeinfo>

#include "cuda/runtime.h"

// What cuda/kernel.h means on the host: the twin of cuda/device_primitives.h.

#define FOVEAL_DEVICE inline
#define FOVEAL_UNROLL
#define FOVEAL_NO_UNROLL

namespace foveal::cuda {

// Whether blocks and threads run from the last to the first. A result that depends on it is a race.
inline bool run_backwards = false;

// What Stream::is_capturing says.
inline bool is_capturing_graph = false;

// The mangled name of the kernel that was launched last.
inline const char* last_kernel = "";

// For what would fault, race or fail on a device.
[[noreturn]] inline void fail_kernel(const char* fault) {
  std::fprintf(stderr, "%s, in or after %s\n", fault, last_kernel);
  std::abort();
}

class Block {
 public:
  Block(std::uint32_t number, int threads) : index(number), threads_(threads) {}

  std::uint32_t index;

  template <class Phase>
  void each_thread(const Phase& phase) const {
    if (owes_barrier_) fail_kernel("two phases have no barrier between them");
    is_in_phase_ = true;
    for (int i = 0; i < threads_; ++i) phase(run_backwards ? threads_ - 1 - i : i);
    is_in_phase_ = false;
    owes_barrier_ = true;
  }

  void barrier() const {
    if (is_in_phase_) fail_kernel("a barrier is inside a phase");
    owes_barrier_ = false;
  }

  void skip_barrier() const { barrier(); }

  template <class Phase>
  bool any_thread(const Phase& phase) const {
    bool any = false;
    each_thread([&](int thread) { any |= phase(thread); });
    barrier();
    return any;
  }

 private:
  int threads_;
  mutable bool is_in_phase_ = false;
  mutable bool owes_barrier_ = false;
};

template <class T, int kThreads>
struct PerThread {
  T values[kThreads];

  T& operator[](int thread) { return values[thread]; }
};

template <class T>
void atomic_add(T* target, T value) {
  *target += value;
}

template <class T>
void atomic_or(T* target, T value) {
  *target |= value;
}

template <class T>
void atomic_max(T* target, T value) {
  *target = std::max(*target, value);
}

// The device moves a T in one access, which must be aligned to its size.
template <class T>
T* aligned(T* pointer) {
  static_assert(std::has_single_bit(sizeof(T)) && sizeof(T) <= 16);
  if (reinterpret_cast<std::uintptr_t>(pointer) % sizeof(T) != 0) fail_kernel("misaligned access");
  return pointer;
}

template <class T>
T load(const T* source) {
  return *aligned(source);
}

template <class T>
T load_shared(const T* source) {
  return *aligned(source);
}

template <class T>
void store(T* target, const T& value) {
  *aligned(target) = value;
}

inline int count_bits(std::uint32_t word) { return std::popcount(word); }
inline int lowest_bit(std::uint64_t word) { return std::countr_zero(word); }

template <class Kernel>
void launch_blocks(const Stream& /*stream*/, std::uint32_t blocks, const Kernel& kernel) {
  static_assert(Kernel::kThreads <= 1024 && sizeof(Kernel) <= 4096);
  last_kernel = typeid(Kernel).name();
  for (std::uint32_t i = 0; i < blocks; ++i) {
    const Block block{run_backwards ? blocks - 1 - i : i, Kernel::kThreads};
    if constexpr (requires { typename Kernel::Shared; }) {
      static_assert(sizeof(typename Kernel::Shared) <= 48 << 10);
      const auto shared = std::make_unique<typename Kernel::Shared>();
      std::memset(static_cast<void*>(shared.get()), 0xFF, sizeof(*shared));
      kernel(block, *shared);
    } else {
      kernel(block);
    }
  }
}

}  // namespace foveal::cuda

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>

#include "cuda/runtime.h"

// What cuda/kernel.h means on the host: the twin of cuda/device_primitives.h.

#define FOVEAL_DEVICE inline
#define FOVEAL_UNROLL
#define FOVEAL_NO_UNROLL

namespace foveal::cuda {

// Whether blocks and threads run from the last to the first. A result that depends on it is a race.
inline bool run_backwards = false;

struct Block {
  std::uint32_t index;
  int threads;

  template <class Phase>
  void each_thread(const Phase& phase) const {
    for (int i = 0; i < threads; ++i) phase(run_backwards ? threads - 1 - i : i);
  }

  void barrier() const {}

  template <class Phase>
  bool any_thread(const Phase& phase) const {
    bool any = false;
    each_thread([&](int thread) { any |= phase(thread); });
    return any;
  }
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

// UBSan checks the alignment, which the device insists on.
template <class T>
T load(const T* source) {
  return *source;
}

template <class T>
T load_shared(const T* source) {
  return *source;
}

template <class T>
void store(T* target, const T& value) {
  *target = value;
}

inline int count_bits(std::uint32_t word) { return std::popcount(word); }
inline int lowest_bit(std::uint64_t word) { return std::countr_zero(word); }

template <class Kernel>
void launch_blocks(const Stream& /*stream*/, std::uint32_t blocks, const Kernel& kernel) {
  static_assert(Kernel::kThreads <= 1024 && sizeof(Kernel) <= 4096);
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

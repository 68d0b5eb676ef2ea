#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "core/half.h"
#include "cuda/runtime.h"

// What cuda/kernel.h means on a GPU. tests/cuda_on_host/host_primitives.h is its twin.

#define FOVEAL_DEVICE __device__ __forceinline__
#define FOVEAL_UNROLL _Pragma("unroll")
#define FOVEAL_NO_UNROLL _Pragma("unroll 1")

namespace foveal::cuda {

struct Block {
  std::uint32_t index;

  template <class Phase>
  FOVEAL_DEVICE void each_thread(const Phase& phase) const {
    phase(static_cast<int>(threadIdx.x));
  }

  FOVEAL_DEVICE void barrier() const { __syncthreads(); }

  // In a barrier's place, where no thread touches what another touched in the phase before.
  FOVEAL_DEVICE void skip_barrier() const {}

  // A phase and a barrier. Tells every thread whether the phase returned true on any of them.
  template <class Phase>
  FOVEAL_DEVICE bool any_thread(const Phase& phase) const {
    return __syncthreads_or(phase(static_cast<int>(threadIdx.x))) != 0;
  }
};

// A value that each thread keeps from one phase to the next, in its registers.
template <class T, int kThreads>
struct PerThread {
  T value;

  FOVEAL_DEVICE T& operator[](int /*thread*/) { return value; }
};

// CUDA's atomics know the 64-bit integer as unsigned long long only.
template <class T>
using AtomicWord =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, unsigned long long, T>;

template <class T>
FOVEAL_DEVICE void atomic_add(T* target, T value) {
  atomicAdd(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
}

template <class T>
FOVEAL_DEVICE void atomic_or(T* target, T value) {
  atomicOr(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
}

// For values that are not negative.
template <class T>
FOVEAL_DEVICE void atomic_max(T* target, T value) {
  atomicMax(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
}

// The built-in type that moves a T in one access. A struct would be moved member by member.
template <class T>
requires(sizeof(T) == alignof(T) && sizeof(T) <= 16) using Access =
    std::tuple_element_t<std::bit_width(sizeof(T)) - 1,
                         std::tuple<unsigned char, unsigned short, unsigned, uint2, uint4>>;

// Reads global memory that no thread of the launch writes, through the read-only cache.
template <class T>
FOVEAL_DEVICE T load(const T* source) {
  if constexpr (std::is_arithmetic_v<T>) {
    return __ldg(source);
  } else {
    return bits_as<T>(__ldg(reinterpret_cast<const Access<T>*>(source)));
  }
}

template <class T>
FOVEAL_DEVICE T load_shared(const T* source) {
  const Access<T> word = *reinterpret_cast<const Access<T>*>(source);
  return bits_as<T>(word);
}

template <class T>
FOVEAL_DEVICE void store(T* target, const T& value) {
  *reinterpret_cast<Access<T>*>(target) = bits_as<Access<T>>(value);
}

FOVEAL_DEVICE int count_bits(std::uint32_t word) { return __popc(word); }
// `word` is not 0.
FOVEAL_DEVICE int lowest_bit(std::uint64_t word) {
  return __ffsll(static_cast<long long>(word)) - 1;
}

// Zero leaves the trade between registers and occupancy to the compiler.
template <class Kernel>
constexpr int kResidentBlocks = 0;
template <class Kernel>
requires requires { Kernel::kResidentBlocks; }
constexpr int kResidentBlocks<Kernel> = Kernel::kResidentBlocks;

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, kResidentBlocks<Kernel>)
    run(const __grid_constant__ Kernel kernel) {
  if constexpr (requires { typename Kernel::Shared; }) {
    __shared__ typename Kernel::Shared shared;
    kernel(Block{blockIdx.x}, shared);
  } else {
    kernel(Block{blockIdx.x});
  }
}

template <class Kernel>
void launch_blocks(const Stream& stream, std::uint32_t blocks, const Kernel& kernel) {
  run<<<blocks, Kernel::kThreads, 0, static_cast<cudaStream_t>(stream.handle())>>>(kernel);
  stream.check(cudaGetLastError(), "launching a kernel");
}

}  // namespace foveal::cuda

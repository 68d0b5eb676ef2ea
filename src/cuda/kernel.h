#pragma once

#include <cstdint>

#include "core/fail.h"
#include "cuda/runtime.h"

// A kernel is a struct that holds its arguments:
//
//   struct Reverse {
//     static constexpr int kThreads = 256;
//     static constexpr int kResidentBlocks = 4;  // Optional: how many must fit a multiprocessor.
//     struct Shared { float tile[kThreads]; };  // Optional.
//     float* data;
//
//     FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
//       float* mine = data + block.index * kThreads;
//       block.each_thread([&](int thread) { shared.tile[thread] = mine[thread]; });
//       block.barrier();
//       block.each_thread([&](int thread) { mine[thread] = shared.tile[kThreads - 1 - thread]; });
//     }
//   };
//   launch(stream, blocks, Reverse{data});
//
// Code outside each_thread is the same for all threads and writes no memory. That lets the tests
// run the same source on the host, one block and one phase after another. They also insist on a
// barrier, or a skip_barrier, between any two phases.

#ifdef __CUDACC__
#include "cuda/device_primitives.h"
#else
#include "cuda_on_host/host_primitives.h"
#endif

namespace foveal::cuda {

// For kResidentBlocks alone: whether this pass of the compiler is for Blackwell or later.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
constexpr bool kIsBlackwell = true;
#else
constexpr bool kIsBlackwell = false;
#endif

inline constexpr std::int64_t kMaxBlocks = 0x7FFFFFFF;

template <class Kernel>
void launch(const Stream& stream, std::int64_t blocks, const Kernel& kernel) {
  if (blocks > kMaxBlocks)
    fail_argument(stream.op(), "the tensors are too large for one CUDA launch");
  if (blocks > 0) launch_blocks(stream, static_cast<std::uint32_t>(blocks), kernel);
}

// kCount values that move in one access, of at most 16 bytes.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T lanes[kCount];

  FOVEAL_DEVICE T& operator[](int lane) { return lanes[lane]; }
  FOVEAL_DEVICE const T& operator[](int lane) const { return lanes[lane]; }
};

// If it is not `wanted` the result is zero, and `source` need not point to anything.
template <class T>
FOVEAL_DEVICE T load_if(bool wanted, const T* source) {
  return wanted ? load(source) : T{};
}

// Division of numbers below 2^31 by a multiplication; the device has no instruction for it.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::int64_t divisor) : divisor_(static_cast<std::uint32_t>(divisor)) {
    while ((std::uint64_t{1} << shift_) < divisor_) ++shift_;
    const std::uint64_t excess = (std::uint64_t{1} << shift_) - divisor_;
    multiplier_ = static_cast<std::uint32_t>((excess << 32) / divisor_ + 1);
  }

  // Divides `number` in place and returns the remainder, which peels an index off a flat one.
  FOVEAL_DEVICE std::uint32_t peel(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>((std::uint64_t{number} * multiplier_) >> 32);
    const std::uint32_t quotient = (high + number) >> shift_;
    const std::uint32_t remainder = number - quotient * divisor_;
    number = quotient;
    return remainder;
  }

 private:
  std::uint32_t divisor_ = 1;
  std::uint32_t multiplier_ = 1;
  std::uint32_t shift_ = 0;
};

// Folds the threads' values, in a fixed order, into the first. It begins and ends with a barrier.
template <class T, int kThreads, class Combine>
FOVEAL_DEVICE void reduce(const Block& block, T (&values)[kThreads], const Combine& combine) {
  static_assert((kThreads & (kThreads - 1)) == 0);
  block.barrier();
  for (int half = kThreads / 2; half > 0; half /= 2) {
    block.each_thread([&](int thread) {
      if (thread < half) values[thread] = combine(values[thread], values[thread + half]);
    });
    block.barrier();
  }
}

template <class Body>
struct ForEach {
  static constexpr int kThreads = 256;
  std::int64_t count;
  Body body;

  FOVEAL_DEVICE void operator()(const Block& block) const {
    block.each_thread([&](int thread) {
      const std::int64_t index = std::int64_t{block.index} * kThreads + thread;
      if (index < count) body(index);
    });
  }
};

// Runs body(index) on a thread of its own for each index below `count`.
template <class Body>
void launch_for_each(const Stream& stream, std::int64_t count, const Body& body) {
  constexpr int kThreads = ForEach<Body>::kThreads;
  launch(stream, (count + kThreads - 1) / kThreads, ForEach<Body>{count, body});
}

}  // namespace foveal::cuda

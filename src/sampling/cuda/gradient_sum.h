#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/half.h"
#include "core/scratch.h"
#include "cuda/kernel.h"
#include "foveal/tensor.h"

// Backward passes scatter terms into a gradient from many threads at once. Floating-point atomics
// round in whatever order the threads arrive. The deterministic choice rounds each term to a 64-bit
// fixed-point number instead, and those add up to the same sum in any order.
namespace foveal::cuda {

// Where the binary point goes: as far left as lets no sum overflow.
struct FixedPoint {
  const std::uint64_t* largest_bits;  // The largest finite |grad_output|, as a double.
  int headroom_bits;

  FOVEAL_DEVICE double scale() const {
    constexpr int kBias = 1023;
    const int above_largest = static_cast<int>(load(largest_bits) >> 52) - kBias + 1;
    const int exponent = std::min(63 - headroom_bits - above_largest, int{kBias});
    return bits_as<double>(static_cast<std::uint64_t>(exponent + kBias) << 52);
  }
};

// A kernel's handle on a GradientSum. Offsets count elements of the result in C order.
template <class Real>
struct Accumulator {
  Real* floating;       // Null if no gradient is wanted.
  std::int64_t* fixed;  // Null unless the sum is deterministic.
  FixedPoint point;

  FOVEAL_DEVICE double scale() const { return fixed != nullptr ? point.scale() : 0.0; }

  // Infinity and NaN go to the floating sum either way; among themselves their order is immaterial.
  FOVEAL_DEVICE void add(std::int64_t offset, Real term, double scale) const {
    if (fixed != nullptr && std::isfinite(term)) {
      atomic_add(fixed + offset, static_cast<std::int64_t>(std::llrint(term * scale)));
    } else {
      atomic_add(floating + offset, term);
    }
  }
};

class GradientSum {
 public:
  // The terms of one element are values of `grad_output` with weights whose magnitudes add up to at
  // most `total_weight`. The sums are float64 for a float64 result, and else float32.
  GradientSum(const Stream& stream, const MutableTensorView& result, const TensorView& grad_output,
              std::int64_t total_weight, bool deterministic, const Context& context);

  template <class Real>
  Accumulator<Real> accumulator() const {
    return {floating_.data<Real>(), fixed_.data(), point_};
  }

  // Writes the result, once all the terms are queued.
  void finish() const;

 private:
  const Stream& stream_;
  const Context& context_;
  MutableTensorView result_;
  Tensor floating_;
  Scratch<std::int64_t> fixed_;  // Followed by FixedPoint::largest_bits.
  FixedPoint point_{};
};

}  // namespace foveal::cuda

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

// The pixel that torch's "nearest-exact" takes. It has two CPU kernels, whose rounding decides
// differently where an output's centre lies on the edge between two pixels. `step` is the number of
// inputs for each output.
namespace foveal::resample {

// The kernel for wide pixels and small results.
inline std::int64_t nearest_by_product(float step, std::int64_t output, std::int64_t inputs) {
  const auto centre = static_cast<float>((static_cast<double>(output) + 0.5) * step);
  return std::min(static_cast<std::int64_t>(centre), inputs - 1);
}

// The general kernel. Real is double for float64 pixels, and otherwise float.
template <class Real>
std::int64_t nearest_by_position(Real step, std::int64_t output, std::int64_t inputs) {
  const Real position = std::fma(step, static_cast<Real>(output) + Real{0.5}, Real{-0.5});
  const auto centre = static_cast<float>(static_cast<double>(std::max(position, Real{0})) + 0.5);
  return std::min(static_cast<std::int64_t>(centre), inputs - 1);
}

// Whether torch takes the first kernel for any 2-D result of this size.
constexpr bool is_small_for_torch(std::int64_t height, std::int64_t width) {
  return height <= 128 - width;
}

}  // namespace foveal::resample

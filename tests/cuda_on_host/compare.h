#pragma once

#include <cmath>
#include <random>
#include <string_view>

#include "core/visit_dtype.h"
#include "cuda/kernel.h"
#include "foveal/ops/contiguous.h"
#include "support/helpers.h"

namespace foveal::test {

inline constexpr Device kGpu{DeviceType::kCuda, 0};

inline constexpr auto kFloats = {DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                                 DType::kFloat64};

// The same memory under another device's name, which here is all that moving takes.
inline MutableTensorView on(Device device, const TensorView& view) {
  return {const_cast<void*>(view.data()), view.dtype(), view.shape(), view.byte_strides(), device};
}

class Random {
 public:
  int integer(int lo, int hi) { return std::uniform_int_distribution(lo, hi)(engine_); }
  double real(double lo, double hi) { return std::uniform_real_distribution(lo, hi)(engine_); }
  bool coin() { return integer(0, 1) == 1; }

  template <class T>
  T choice(std::initializer_list<T> options) {
    return options.begin()[integer(0, static_cast<int>(options.size()) - 1)];
  }

  // In an allocation of the exact size, so that ASan sees any access outside it.
  Tensor tensor(const Shape& shape, DType dtype, double lo, double hi);

 private:
  std::mt19937 engine_{7};
};

// The elements in C order.
std::vector<double> as_doubles(const TensorView& view);

// The same values with the channels, axis 1, last in memory.
Tensor with_channels_last(const TensorView& view);

// A few units in the last place of the largest value, or one level of an integer.
double tolerance_for(const TensorView& expected);

// Compares shapes, dtypes and values. NaN equals NaN.
::testing::AssertionResult is_near(const TensorView& actual, const TensorView& expected,
                                   double tolerance);

// Tells a test that it has reached the path that it is for.
inline bool last_kernel_was(std::string_view name) {
  return std::string_view(cuda::last_kernel).find(name) != std::string_view::npos;
}

// Runs the body with threads in ascending and in descending order.
template <class Body>
void in_both_orders(const Body& body) {
  for (const bool backwards : {false, true}) {
    cuda::run_backwards = backwards;
    body();
  }
}

}  // namespace foveal::test

#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/half.h"
#include "core/host_device.h"
#include "core/real.h"
#include "foveal/dtype.h"

// Between the elements that are stored and the numbers that are blended.
namespace foveal {

template <class Real, class T>
FOVEAL_HOST_DEVICE Real to_real(T element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<Real>(element);
  } else {
    return static_cast<float>(element);
  }
}

// Integers are rounded half to even and saturated.
template <class T, class Real>
FOVEAL_HOST_DEVICE T to_element(Real value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T kLowest = std::numeric_limits<T>::lowest();
    constexpr T kHighest = std::numeric_limits<T>::max();
    if (!(value > static_cast<Real>(kLowest))) return kLowest;
    return value < static_cast<Real>(kHighest) ? static_cast<T>(std::nearbyint(value)) : kHighest;
  } else {
    return static_cast<T>(static_cast<RealOf<T>>(value));
  }
}

// Calls body(T{}) for the element type of any image, grid, flow or matrix.
template <class Body>
FOVEAL_HOST_DEVICE auto with_element_type(DType dtype, const Body& body) {
  if (dtype == DType::kFloat32) return body(float{});
  if (dtype == DType::kFloat64) return body(double{});
  if (dtype == DType::kFloat16) return body(Float16{});
  if (dtype == DType::kBFloat16) return body(BFloat16{});
  if (dtype == DType::kUInt8) return body(std::uint8_t{});
  if (dtype == DType::kInt16) return body(std::int16_t{});
  if (dtype == DType::kUInt16) return body(std::uint16_t{});
  if (dtype == DType::kInt32) return body(std::int32_t{});
  if (dtype != DType::kInt64) {
#ifdef __CUDA_ARCH__
    __trap();
#else
    fail_no_kernel(dtype);
#endif
  }
  return body(std::int64_t{});
}

// For code that is too cold to be worth a copy for each dtype. The address may be unaligned.
FOVEAL_HOST_DEVICE inline double load_element(const void* address, DType dtype) {
  return with_element_type(dtype, [=](auto element) {
    std::memcpy(&element, address, sizeof(element));
    return to_real<double>(element);
  });
}

FOVEAL_HOST_DEVICE inline void store_element(double value, void* address, DType dtype) {
  with_element_type(dtype, [=](auto element) {
    element = to_element<decltype(element)>(value);
    std::memcpy(address, &element, sizeof(element));
  });
}

}  // namespace foveal

#pragma once

#include <type_traits>

#include "core/half.h"
#include "foveal/dtype.h"

namespace foveal {

// dtype_of, extended to the 16-bit floats.
template <class T>
inline constexpr DType kDType = dtype_of<T>();
template <>
inline constexpr DType kDType<Float16> = DType::kFloat16;
template <>
inline constexpr DType kDType<BFloat16> = DType::kBFloat16;

// For a dtype that a shape function has let through and no kernel takes.
[[noreturn, gnu::cold]] void fail_no_kernel(DType dtype);

// Calls body.operator()<T>() for the listed T whose dtype this is, and throws if there is none:
//   visit_dtype<float, double>(dtype, [&]<class T>() { ... });
template <class First, class... Rest, class Body>
decltype(auto) visit_dtype(DType dtype, Body&& body) {
  if (dtype != kDType<First>) {
    if constexpr (sizeof...(Rest) > 0) return visit_dtype<Rest...>(dtype, body);
    fail_no_kernel(dtype);
  }
  return body.template operator()<First>();
}

}  // namespace foveal

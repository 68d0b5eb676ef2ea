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

// Calls body.operator()<T>() for the listed T whose dtype this is. Inference has checked that there
// is one:  visit_dtype<float, double>(dtype, [&]<class T>() { ... });
template <class First, class... Rest, class Body>
decltype(auto) visit_dtype([[maybe_unused]] DType dtype, Body&& body) {
  if constexpr (sizeof...(Rest) > 0) {
    if (dtype != kDType<First>) return visit_dtype<Rest...>(dtype, body);
  }
  return body.template operator()<First>();
}

}  // namespace foveal

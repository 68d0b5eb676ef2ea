#pragma once

#include <optional>
#include <type_traits>

#include "core/visit_dtype.h"

// The float dtypes, and the precision in which elements are computed.
namespace foveal {

inline constexpr DType kFloatDTypes[] = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                         DType::kFloat64};

// The type in which elements of type T are computed, integer pixels included.
template <class T>
using RealOf = std::conditional_t<std::is_same_v<T, double>, double, float>;

constexpr DType real_dtype(DType dtype) {
  return dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

template <class Body>
decltype(auto) visit_float_dtype(DType dtype, Body&& body) {
  return visit_dtype<float, double, Float16, BFloat16>(dtype, body);
}

// Calls body.operator()<RealOf<T>>() for the T whose dtype this is.
template <class Body>
decltype(auto) visit_real(DType dtype, Body&& body) {
  return visit_dtype<double, float>(real_dtype(dtype), body);
}

inline std::optional<double> round_to_dtype(std::optional<double> value, DType dtype) {
  if (!value) return std::nullopt;
  return visit_float_dtype(dtype, [&]<class T>() -> double {
    return static_cast<RealOf<T>>(static_cast<T>(static_cast<RealOf<T>>(*value)));
  });
}

}  // namespace foveal

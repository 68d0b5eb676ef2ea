#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace foveal {

enum class DType : std::uint32_t {
  kBool,
  kUInt8,
  kInt8,
  kUInt16,
  kInt16,
  kUInt32,
  kInt32,
  kUInt64,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kOpaque = 256,  // Base of the values that opaque_dtype returns.
};

// Elements that mean nothing to foveal (records, strings, dates). Only the copies take them.
constexpr DType opaque_dtype(std::uint32_t bytes) {
  return static_cast<DType>(static_cast<std::uint32_t>(DType::kOpaque) + bytes);
}

constexpr bool is_opaque(DType dtype) { return dtype >= DType::kOpaque; }

constexpr bool is_integer(DType dtype) { return dtype >= DType::kUInt8 && dtype <= DType::kInt64; }

constexpr bool is_floating(DType dtype) {
  return dtype >= DType::kFloat16 && dtype <= DType::kFloat64;
}

// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  constexpr std::uint8_t kSizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
  const auto code = static_cast<std::int64_t>(dtype);
  return is_opaque(dtype) ? code - static_cast<std::int64_t>(DType::kOpaque) : kSizes[code];
}

// The dtype of a built-in arithmetic type: dtype_of<float>() is kFloat32.
template <class T>
requires(std::is_arithmetic_v<T> && sizeof(T) <= 8) constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else if constexpr (sizeof(T) <= 2) {
    constexpr DType kSigned = sizeof(T) == 1 ? DType::kInt8 : DType::kInt16;
    constexpr DType kUnsigned = sizeof(T) == 1 ? DType::kUInt8 : DType::kUInt16;
    return std::is_signed_v<T> ? kSigned : kUnsigned;
  } else {
    constexpr DType kSigned = sizeof(T) == 4 ? DType::kInt32 : DType::kInt64;
    constexpr DType kUnsigned = sizeof(T) == 4 ? DType::kUInt32 : DType::kUInt64;
    return std::is_signed_v<T> ? kSigned : kUnsigned;
  }
}

// NumPy's names: "float32", and "void96" for 12 opaque bytes.
std::string to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
std::ostream& operator<<(std::ostream& stream, DType dtype);

}  // namespace foveal

#pragma once

#include <cstdint>
#include <cstring>

#include "core/host_device.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace foveal {

// std::bit_cast, which device code lacks.
template <class To, class From>
FOVEAL_HOST_DEVICE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

// The 16-bit floats only store; arithmetic is done in float. Both round to nearest, ties to even,
// and keep infinity and NaN.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;

  FOVEAL_HOST_DEVICE explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    bits = __half_as_ushort(__float2half_rn(value));
#else
    const auto word = bits_as<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7FFFFFFFU;
    std::uint32_t rounded = 0;
    if (magnitude >= 0x47800000U) {  // 65536 and up
      rounded = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x38800000U) {
      // Subnormal. Floats near 0.5 are 2^-24 apart, as these are, so the addition does the
      // rounding.
      rounded = bits_as<std::uint32_t>(bits_as<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      rounded = (magnitude - kRebias + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(rounded | ((word >> 16) & 0x8000U));
#endif
  }

  FOVEAL_HOST_DEVICE explicit operator float() const {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const std::uint32_t magnitude = bits & 0x7FFFU;
    std::uint32_t word = (magnitude << 13) + kRebias;
    if (magnitude >= 0x7C00U) word += kRebias;
    if (magnitude < 0x400U) word = bits_as<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return bits_as<float>(word | ((bits & 0x8000U) << 16));
#endif
  }

  // The difference of the two exponent biases, in a float's exponent field.
  static constexpr std::uint32_t kRebias = (127U - 15U) << 23;
};

struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;

  FOVEAL_HOST_DEVICE explicit BFloat16(float value) {
    const auto word = bits_as<std::uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    const std::uint32_t rounded = word + 0x7FFFU + ((word >> 16) & 1U);
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x400000U : rounded) >> 16);
  }

  FOVEAL_HOST_DEVICE explicit operator float() const {
    return bits_as<float>(static_cast<std::uint32_t>(bits) << 16);
  }
};

}  // namespace foveal

#pragma once

#include <cstdint>

#include "foveal/dtype.h"

// Between float and rows of float16, bfloat16, uint8, int16 or uint16.
namespace foveal::simd {

void widen_row(const void* from, DType dtype, float* to, std::int64_t count);
// Rounds to nearest, ties to even. Integers saturate.
void narrow_row(const float* from, void* to, DType dtype, std::int64_t count);

}  // namespace foveal::simd

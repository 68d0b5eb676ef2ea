// The transpose of 16 by 16 floats in registers, which only AVX-512 has room for.

#if defined(FOVEAL_SIMD_SQUARE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SIMD_SQUARE_INL_H_
#undef FOVEAL_SIMD_SQUARE_INL_H_
#else
#define FOVEAL_SIMD_SQUARE_INL_H_
#endif

#include <hwy/highway.h>

#include "simd/shuffle-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace foveal::simd::HWY_NAMESPACE {

HWY_INLINE void transpose_square(const hn::Vec512<float>* rows, hn::Vec512<float>* columns) {
  const hn::ScalableTag<float> d;
  using V = hn::Vec<decltype(d)>;
  V quads[4][4];
#pragma GCC unroll 4
  for (int quad = 0; quad < 4; ++quad) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) quads[quad][i] = rows[4 * quad + i];
    interleave_blocks(d, quads[quad]);
  }
  const auto even = [](V a, V b) HWY_ATTR __attribute__((always_inline)) {
    return V{_mm512_maskz_shuffle_f32x4(0xFFFF, a.raw, b.raw, 0x88)};
  };
  const auto odd = [](V a, V b) HWY_ATTR __attribute__((always_inline)) {
    return V{_mm512_maskz_shuffle_f32x4(0xFFFF, a.raw, b.raw, 0xDD)};
  };
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const V evens[] = {even(quads[0][i], quads[1][i]), even(quads[2][i], quads[3][i])};
    const V odds[] = {odd(quads[0][i], quads[1][i]), odd(quads[2][i], quads[3][i])};
    columns[i] = even(evens[0], evens[1]);
    columns[4 + i] = even(odds[0], odds[1]);
    columns[8 + i] = odd(evens[0], evens[1]);
    columns[12 + i] = odd(odds[0], odds[1]);
  }
}

}  // namespace foveal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif

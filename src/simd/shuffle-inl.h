// The perfect shuffle, from which transposes in registers are made.

#if defined(FOVEAL_SIMD_SHUFFLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SIMD_SHUFFLE_INL_H_
#undef FOVEAL_SIMD_SHUFFLE_INL_H_
#else
#define FOVEAL_SIMD_SHUFFLE_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace foveal::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Within each 16-byte block, puts lane 0 of all the vectors first, then lane 1, and so on. With as
// many vectors as a block has lanes, that transposes the block's square.
template <std::size_t kCount, class D>
HWY_INLINE void interleave_blocks(D d, hn::Vec<D> (&v)[kCount]) {
#pragma GCC unroll 4
  for (std::size_t done = 1; done < kCount; done *= 2) {
    hn::Vec<D> mixed[kCount];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + kCount / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + kCount / 2]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kCount; ++i) v[i] = mixed[i];
  }
}

}  // namespace foveal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

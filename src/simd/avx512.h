// Include this instead of simd/dispatch.h to compile a file for AVX-512 as well. Each kernel then
// chooses: FOVEAL_DISPATCH_AVX512 takes that target where the processor has it, and FOVEAL_DISPATCH
// still stops at AVX2. Opt in only where it measures faster, as each target costs compile time.
//
// There is no include guard, because foreach_target.h reads the file again for each target.

#ifndef FOVEAL_EXTRA_TARGETS
#define FOVEAL_EXTRA_TARGETS HWY_AVX3
#ifdef __x86_64__
#define FOVEAL_DISPATCH_AVX512(function)                                                 \
  (::foveal::simd::active_target() == ::foveal::simd::Target::kAvx512 ? N_AVX3::function \
                                                                      : FOVEAL_DISPATCH(function))
#else
#define FOVEAL_DISPATCH_AVX512(function) FOVEAL_DISPATCH(function)
#endif
#elif !defined(FOVEAL_DISPATCH_AVX512)
#error "simd/dispatch.h came first, and has chosen the targets"
#endif

#include "simd/dispatch.h"

// Highway's own target with these extensions, AVX3_DL, also needs AVX-VNNI in 1.0.3, which Zen 4
// lacks. So they are added to AVX3, where its functions inline into ours.
#if defined(HWY_TARGET) && HWY_TARGET == HWY_AVX3
#include <hwy/highway.h>
#undef HWY_TARGET_STR
#define HWY_TARGET_STR HWY_TARGET_STR_AVX3 ",avx512cd,avx512vbmi,avx512vbmi2,avx512vnni"
#endif

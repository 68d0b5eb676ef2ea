#pragma once

// Include this before any Highway header. It picks the targets and dispatches among them without
// Highway's compiled library, so only its headers are needed. A file of vector code reads:
//
//   #include "simd/dispatch.h"
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "ops/example/cpu.cc"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
//   HWY_BEFORE_NAMESPACE();
//   namespace foveal::HWY_NAMESPACE {
//   void add_rows(...) { ... }
//   }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   namespace foveal {
//   void example_cpu(...) { FOVEAL_DISPATCH(add_rows)(...); }
//   }
//   #endif

#include "simd/target.h"

// Highway's own assertions would call into its library.
#define HWY_IS_DEBUG_BUILD 0

// simd/avx512.h sets this.
#ifndef FOVEAL_EXTRA_TARGETS
#define FOVEAL_EXTRA_TARGETS 0
#endif

#if defined(__x86_64__)
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLED_TARGETS \
  (~(FOVEAL_EXTRA_TARGETS | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#define FOVEAL_DISPATCH(function)                                   \
  (::foveal::simd::active_target() >= ::foveal::simd::Target::kAvx2 \
       ? N_AVX2::function                                           \
       : HWY_STATIC_DISPATCH(function))
#elif defined(__aarch64__)
#define HWY_COMPILE_ONLY_STATIC
#include <hwy/detect_targets.h>
// Highway would otherwise mark its functions as needing the crypto extension, which not every
// processor has, and GCC then refuses to inline them into implicit constructors.
#undef HWY_HAVE_RUNTIME_DISPATCH
#define HWY_HAVE_RUNTIME_DISPATCH 0
#define FOVEAL_DISPATCH(function) HWY_STATIC_DISPATCH(function)
#else
#define HWY_COMPILE_ONLY_EMU128
#define HWY_BROKEN_EMU128 0
#define FOVEAL_DISPATCH(function) HWY_STATIC_DISPATCH(function)
#endif

#pragma once

#include <string_view>

namespace foveal::simd {

// The baseline is what the whole library is compiled for: SSE4 on x86-64 and NEON on AArch64.
// Every target has vectors of at least 16 bytes, and the instructions of those before it.
// AVX-512 includes VBMI, VBMI2 and VNNI, as from Ice Lake and Zen 4 on.
enum class Target { kBaseline, kAvx2, kAvx512 };

// The best that the processor has, unless FOVEAL_SIMD or set_simd_target chose another.
Target active_target();

std::string_view name_of(Target target);

}  // namespace foveal::simd

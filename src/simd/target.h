#pragma once

#include <string_view>

namespace foveal::simd {

// The baseline is what the whole library is compiled for: SSE4 on x86-64 and NEON on AArch64.
// Every target has vectors of at least 16 bytes.
enum class Target { kBaseline, kAvx2 };

// The best that the processor has, unless FOVEAL_SIMD or set_simd_target chose another.
Target active_target();

std::string_view name_of(Target target);

}  // namespace foveal::simd

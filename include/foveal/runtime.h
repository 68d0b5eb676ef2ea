#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal {

inline constexpr int kMaxThreads = 1024;

// The size of the default executor. It starts as FOVEAL_NUM_THREADS or, without that, as the number
// of processors that the process's affinity and CPU quota allow.
int get_num_threads();
void set_num_threads(int count);

// The SIMD targets that this build has and this processor can run, best first.
std::vector<std::string> simd_targets();
// Forces one of them, or "baseline" for the last, as FOVEAL_SIMD does. Letter case is ignored.
// Call it while no operator is running.
void set_simd_target(std::string_view name);

struct BuildInfo {
  std::string version;
  std::string simd;  // The target in use, such as "AVX2".
  std::string jpeg;  // The linked library and its version.
  std::string cuda;  // The toolkit's version; empty without the CUDA back end.
};

BuildInfo build_info();

}  // namespace foveal

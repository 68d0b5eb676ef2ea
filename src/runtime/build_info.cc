#include "codec/jpeg/libjpeg/version.h"
#include "foveal/runtime.h"
#include "simd/target.h"

namespace foveal {

BuildInfo build_info() {
  return {.version = FOVEAL_VERSION,
          .simd = std::string(simd::name_of(simd::active_target())),
          .jpeg = codec::jpeg_library_version(),
          .cuda = FOVEAL_CUDA_VERSION};
}

}  // namespace foveal

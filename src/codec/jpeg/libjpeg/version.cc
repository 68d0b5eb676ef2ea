#include "codec/jpeg/libjpeg/version.h"

#include <jconfig.h>

#include "core/fail.h"

namespace foveal::codec {

std::string jpeg_library_version() {
  constexpr int kVersion = LIBJPEG_TURBO_VERSION_NUMBER;
  return concat("libjpeg-turbo ", kVersion / 1'000'000, '.', kVersion / 1000 % 1000, '.',
                kVersion % 1000);
}

}  // namespace foveal::codec

#pragma once

#include <string>

namespace foveal::codec {

// Such as "libjpeg-turbo 2.1.5".
std::string jpeg_library_version();

}  // namespace foveal::codec

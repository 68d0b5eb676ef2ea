#pragma once

#include <string>

namespace foveal {

// Such as "libjpeg-turbo 2.1.5".
std::string jpeg_library_version();

}  // namespace foveal

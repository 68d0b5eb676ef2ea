#pragma once

#include <string>

#include "foveal/ops/probe_jpeg.h"

namespace foveal {

// libjpeg's limit on the height and on the width.
inline constexpr std::int64_t kMaxJpegSide = 65500;

// Why this build cannot decode such a file, as in "hierarchical JPEG, which is unsupported". Empty
// if it can.
std::string unsupported_jpeg_kind(const JpegInfo& info);

}  // namespace foveal

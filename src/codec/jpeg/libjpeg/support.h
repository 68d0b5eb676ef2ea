#pragma once

#include <string>

#include "foveal/ops/probe_jpeg.h"

namespace foveal::codec {

// Why this build cannot decode such a file, as in "hierarchical JPEG, which is unsupported". Empty
// if it can.
std::string unsupported_jpeg_kind(const JpegInfo& info);

}  // namespace foveal::codec

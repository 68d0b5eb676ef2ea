#pragma once

#include <memory>

#include "codec/decoder.h"
#include "codec/jpeg/file.h"

namespace foveal::codec {

// Decodes every kind of JPEG that libjpeg-turbo does, and judges damaged ones.
std::unique_ptr<Decoder> open_with_libjpeg(const JpegFile& file, const DecodeLimits& limits,
                                           const Context& context);

}  // namespace foveal::codec

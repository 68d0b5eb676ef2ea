#pragma once

#include <cstdint>
#include <memory>

#include "codec/decoder.h"

namespace foveal::codec {

// libjpeg's limit on the height and on the width.
inline constexpr std::int64_t kMaxJpegSide = 65500;

// open_decoder for a JPEG. Any other format is refused by name.
std::unique_ptr<Decoder> open_jpeg(const EncodedImage& file, const DecodeLimits& limits,
                                   const Context& context);

}  // namespace foveal::codec

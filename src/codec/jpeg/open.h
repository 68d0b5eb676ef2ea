#pragma once

#include <cstdint>
#include <memory>

#include "codec/decoder.h"
#include "codec/jpeg/file.h"

namespace foveal::codec {

// libjpeg's limit on the height and on the width.
inline constexpr std::int64_t kMaxJpegSide = 65500;

// Reads the markers, and throws for a file that cannot or may not be decoded.
JpegFile read_jpeg_file(const EncodedImage& file, const DecodeLimits& limits);

// open_decoder for a JPEG. Any other format is refused by name.
std::unique_ptr<Decoder> open_jpeg(const EncodedImage& file, const DecodeLimits& limits,
                                   const Context& context);

}  // namespace foveal::codec

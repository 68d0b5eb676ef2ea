#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "codec/decoder.h"
#include "codec/png/header.h"

namespace foveal::codec {

// open_decoder for a PNG. Of an animation it decodes the image that any PNG reader shows.
std::unique_ptr<Decoder> open_png(const EncodedImage& file, const DecodeLimits& limits,
                                  const Context& context);

// For a caller that has read the chunks itself. `stream` is the data of all the IDAT chunks, and
// must outlive the decoder, as must the context and what the name refers to.
std::unique_ptr<Decoder> open_png_stream(const PngHeader& header,
                                         std::span<const std::uint8_t> stream,
                                         const SourceName& name, const DecodeLimits& limits,
                                         const Context& context);

}  // namespace foveal::codec

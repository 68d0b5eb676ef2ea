#pragma once

#include <cstdint>
#include <string_view>

#include "codec/jpeg/sequential.h"
#include "foveal/image.h"
#include "image/color.h"

namespace foveal::codec::jpeg {

// Whether a region is large enough for decode_in_bands to gain, and the context has the threads.
bool deserves_threads(const Frame& frame, const Region& region, const Context& context);

// Decodes a region of a sequential scan on several threads. They take turns to cut the next band of
// rows into tokens, and each then makes its own band's pixels. `reader` has not passed the region's
// window, and is left where the rows below the region can go on.
void decode_in_bands(const Coding& coding, McuReader& reader, const Region& region,
                     image::PixelFormat format, std::uint8_t* rows, std::int64_t byte_stride,
                     std::string_view op, const Context& context);

}  // namespace foveal::codec::jpeg

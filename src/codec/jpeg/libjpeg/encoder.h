#pragma once

#include <cstdint>
#include <vector>

#include "foveal/context.h"
#include "foveal/ops/encode_jpeg.h"
#include "foveal/tensor.h"

namespace foveal::codec {

// `image` is C-contiguous uint8 [H, W] or [H, W, C], grey or RGB, within libjpeg's limits.
std::vector<std::uint8_t> encode_with_libjpeg(const TensorView& image,
                                              const EncodeJpegOptions& options,
                                              const Context& context);

}  // namespace foveal::codec

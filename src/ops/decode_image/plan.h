#pragma once

#include "codec/decoder.h"
#include "foveal/context.h"
#include "foveal/tensor.h"
#include "image/orientation.h"

namespace foveal {

struct DecodeJpegPlan {
  codec::Decoder* decoder;  // Not yet started.
  Color color;
  image::Orientation orientation;
  Region stored_region;
  MutableTensorView output;  // [H, W, C], oriented and C-contiguous.
};

void decode_jpeg_cpu(const DecodeJpegPlan& plan, const Context& context);

}  // namespace foveal

#pragma once

#include "codec/decoder.h"
#include "foveal/context.h"
#include "foveal/tensor.h"
#include "image/orientation.h"

namespace foveal::ops {

struct DecodeImagePlan {
  codec::Decoder* decoder;  // Not yet started.
  Color color;
  image::Orientation orientation;
  Region stored_region;
  MutableTensorView output;  // [H, W, C], oriented and C-contiguous.
};

void decode_image_cpu(const DecodeImagePlan& plan, const Context& context);

}  // namespace foveal::ops

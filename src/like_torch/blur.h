#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::like_torch {

// Rounds a separable blur of uint8 `input` to the pixels of torchvision's 2-D convolution with
// `kernel`, which is float32 [height, width], with reflection. The few samples that lie so near a
// tie that rounding errors decide are convolved again, in oneDNN's order.
//
// `input`, float32 `blurred` and uint8 `output` are [N, H, W, C]. All four are C-contiguous,
// aligned and not empty, and the kernel is less than twice as large as an image.
void round_blur(const TensorView& input, const TensorView& blurred, const TensorView& kernel,
                const MutableTensorView& output, const Context& context);

}  // namespace foveal::like_torch

#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"
#include "resample/taps.h"

namespace foveal::ops {

struct ResizeTaps {
  resample::ExactTaps vertical;
  resample::ExactTaps horizontal;
  resample::ExactTaps depth = resample::identity_taps(1);  // An image is a volume of one slice.
  bool vertical_first = false;
  // A span may then be empty, and a lone tap may have any weight.
  bool is_transposed = false;

  // Makes them map the gradient of the outputs to that of the inputs.
  void transpose();
};

enum class Blending {
  kNone,      // Each output is a copy of its first tap.
  kFloats,    // In the order that costs least.
  kIntegers,  // For uint8: rounded after each pass, in the order that the taps give.
};

// The views are [N, C, H, W] or [N, C, D, H, W], have any strides and are not empty.
void apply_taps(const TensorView& input, ResizeTaps taps, Blending blending,
                const MutableTensorView& output, const Context& context);

}  // namespace foveal::ops

#pragma once

#include <span>

#include "foveal/context.h"
#include "foveal/tensor.h"

// torchvision's steps that treat each sample alone, bit for bit. The two views have one shape, and
// are aligned and not empty. Each function returns false, and writes nothing, unless the output is
// dense and long runs of its samples are neighbours in the input too.
namespace foveal::like_torch {

// (input - mean) / std in float32, with one mean and one std for each channel of [..., C, H, W].
// The output may be the input.
bool normalize(const TensorView& input, std::span<const float> mean, std::span<const float> std,
               const MutableTensorView& output, const Context& context);

enum class Rescaling {
  kQuotient,  // By 255.
  kProduct,   // With 1 / 255.
};

// From uint8 to float32.
bool to_floats(const TensorView& input, Rescaling rescaling, const MutableTensorView& output,
               const Context& context);

// From float32 between 0 and 1 to uint8. It also returns false, with the output spoilt, for a
// sample beyond that range, whose cast is undefined.
bool to_bytes(const TensorView& input, const MutableTensorView& output, const Context& context);

}  // namespace foveal::like_torch

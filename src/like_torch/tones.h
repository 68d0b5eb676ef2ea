#pragma once

#include "like_torch/color.h"

// torchvision's steps that give each tone of a channel another, bit for bit. The views are those of
// color.h.
namespace foveal::like_torch {

// What the output must be: dense images of 1 or 3 channels, as planes or as pixels, in C order.
bool has_layers(const TensorView& images);

void autocontrast(const ColorImages& images, const Context& context);

// Of uint8.
void equalize(const ColorImages& images, const Context& context);

// Inverts the samples from `threshold` up, which is not NaN.
void solarize(const ColorImages& images, float threshold, const Context& context);

}  // namespace foveal::like_torch

#pragma once

#include <span>

#include "foveal/context.h"
#include "foveal/tensor.h"

// torchvision's colour adjustments of tensors, bit for bit. The views are [..., C, H, W], with 1 or
// 3 channels of uint8 or float32. They are aligned and not empty, and have any strides.
namespace foveal::like_torch {

// torchvision's two sets of transforms round differently.
enum class Transforms { kV1, kV2 };

struct ColorImages {
  TensorView input;
  MutableTensorView output;
  Transforms transforms;
};

// From 3 channels to 1. The output may be float32 for a uint8 input, and still holds whole numbers.
void to_grayscale(const ColorImages& images, const Context& context);

// Brightness and contrast: blends with one grey level for each image, or with black if none is
// given.
void blend_with_levels(const ColorImages& images, double factor, std::span<const float> levels,
                       const Context& context);

// These two take 3 channels.
void adjust_saturation(const ColorImages& images, double factor, const Context& context);
// Returns false if a pixel's saturation is not finite, since torchvision spreads that its own way.
bool adjust_hue(const ColorImages& images, double factor, const Context& context);

// The height and the width are at least 3. Returns false unless both views have dense rows of one
// kind, of planes or of pixels.
bool adjust_sharpness(const ColorImages& images, double factor, const Context& context);

}  // namespace foveal::like_torch

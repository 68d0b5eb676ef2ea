#pragma once

#include "image/pixels.h"

// Pillow's Image.blend: first + alpha * (second - first) in float32, clamped and truncated.
// `alpha` is finite, and the result may take the place of either source.
namespace foveal::image {

void blend(const Pixels& first, const Pixels& second, float alpha, const MutablePixels& to,
           const Context& context);

// With a flat first image. Unless a pixel has four bytes, those of `first` are all the same.
void blend(const Pixel& first, const Pixels& second, float alpha, const MutablePixels& to,
           const Context& context);

}  // namespace foveal::image

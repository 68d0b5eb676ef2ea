#pragma once

#include <array>

#include "image/pixels.h"

namespace foveal::image {

// The new value of each sample, and one such table for each channel.
using Table = std::array<std::uint8_t, 256>;
using Tables = std::array<Table, kMaxPixelBytes>;

// Pillow's Image.point.
void apply_tables(const Pixels& from, const Tables& tables, const MutablePixels& to,
                  const Context& context);

// Inverts the samples from `threshold` up, and then keeps the bits of `mask`. That is ImageOps'
// invert, solarize and posterize.
void invert_and_mask(const Pixels& from, int threshold, std::uint8_t mask, const MutablePixels& to,
                     const Context& context);

// ImageOps' functions of these names, with their default arguments.
void autocontrast(const Pixels& from, const MutablePixels& to, const Context& context);
void equalize(const Pixels& from, const MutablePixels& to, const Context& context);

}  // namespace foveal::image

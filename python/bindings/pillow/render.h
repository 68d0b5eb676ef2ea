#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "foveal/context.h"
#include "foveal/ops/resize.h"
#include "pillow/memory.h"

// Runs a chain of Pillow's calls as one pass over the pixels that its result depends on.
namespace foveal::python {

// What crops and flips have left of one axis.
struct Crop {
  std::int64_t start = 0;
  std::int64_t size = 0;
  bool is_flipped = false;
};

struct ResizedAxis {
  Crop input;
  // Pillow's box, within the input.
  float begin = 0;
  float end = 0;
  std::int64_t size = 0;
};

struct Resize {
  ResizeMode filter;
  bool vertical_first;
  ResizedAxis x;
  ResizedAxis y;
};

// foveal._pillow.recipe.Recipe, short of its transposition.
struct Recipe {
  // A file's bytes, or an image of 1, 3 or 4 bands.
  std::variant<std::span<const std::uint8_t>, PillowMemory> source;
  int downscale = 1;  // Of a file, by its decoder.
  std::optional<Resize> resize;
  // Of the resized image if there is one, and otherwise of the source.
  Crop x;
  Crop y;
  int bands = 0;           // A grey source may give three.
  std::uint8_t spare = 0;  // The fourth byte of a pixel in Pillow's RGB.
};

// Into an image of the recipe's size and bands.
void render_image(const Recipe& recipe, const PillowMemory& image, const Context& context);
// As [H, W, C].
void render_bytes(const Recipe& recipe, std::uint8_t* samples, const Context& context);
// As [C, H, W], divided by 255.
void render_planes(const Recipe& recipe, float* planes, const Context& context);

}  // namespace foveal::python

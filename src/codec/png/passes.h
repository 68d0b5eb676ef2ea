#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codec/png/header.h"
#include "core/arithmetic.h"

namespace foveal::codec {

// A grid of the image's pixels that is stored and filtered as an image of its own. Each of its rows
// is a byte that names the filter, and then the pixels.
struct PngPass {
  std::int64_t top, left, row_step, column_step;
  std::int64_t height = 0, width = 0;
  std::int64_t offset = 0;  // In the inflated data.
  std::int64_t stride = 0;

  std::int64_t end() const { return saturating_add(offset, saturating_multiply(height, stride)); }
};

// The whole image, or those of Adam7's seven passes that have pixels (section 8.2).
inline std::vector<PngPass> png_passes(const PngHeader& header) {
  std::vector<PngPass> passes = {{0, 0, 1, 1}};
  if (header.is_interlaced) {
    passes = {{0, 0, 8, 8}, {0, 4, 8, 8}, {4, 0, 8, 4}, {0, 2, 4, 4},
              {2, 0, 4, 2}, {0, 1, 2, 2}, {1, 0, 2, 1}};
  }
  std::erase_if(passes, [&](const PngPass& pass) {
    return pass.top >= header.image.height || pass.left >= header.image.width;
  });
  std::int64_t offset = 0;
  for (PngPass& pass : passes) {
    pass.height = divide_up(header.image.height - pass.top, pass.row_step);
    pass.width = divide_up(header.image.width - pass.left, pass.column_step);
    pass.offset = offset;
    pass.stride = 1 + header.row_bytes(pass.width);
    offset = pass.end();
  }
  return passes;
}

}  // namespace foveal::codec

#pragma once

#include <cstdint>

#include "foveal/image.h"
#include "foveal/tensor.h"

namespace foveal::image {

// What turns a stored image upright: reverse the stored axes, and then transpose.
struct Orientation {
  bool reverses_rows = false;     // Top and bottom change places.
  bool reverses_columns = false;  // Left and right change places.
  bool transposes = false;

  // For EXIF's 1 to 8.
  static constexpr Orientation from_exif(int code) {
    return {.reverses_rows = code == 3 || code == 4 || code == 6 || code == 7,
            .reverses_columns = code == 2 || code == 3 || code == 7 || code == 8,
            .transposes = code >= 5};
  }

  constexpr bool is_upright() const { return !reverses_rows && !reverses_columns && !transposes; }

  // Where a region of the oriented image lies in the stored one, of size `height` by `width`.
  constexpr Region to_stored(Region region, std::int64_t height, std::int64_t width) const {
    if (transposes) region = {region.left, region.top, region.width, region.height};
    if (reverses_rows) region.top = height - region.top - region.height;
    if (reverses_columns) region.left = width - region.left - region.width;
    return region;
  }

  // The oriented view of stored [H, W, C] pixels.
  TensorView orient(const TensorView& stored) const;
};

}  // namespace foveal::image

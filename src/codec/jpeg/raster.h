#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"
#include "foveal/image.h"

namespace foveal::codec::jpeg {

// How a frame's blocks become pixels at one scale. Like libjpeg-turbo, it reduces an image by
// giving each block fewer samples, and reduces 4:2:0 chroma less instead of upsampling it.
class Raster {
 public:
  // The samples that a block has, down and across.
  struct Block {
    int height;
    int width;
  };

  // `downscale` is 1, 2, 4 or 8.
  explicit Raster(const Frame& frame, int downscale = 1);

  std::int64_t height;
  std::int64_t width;
  Block luma;
  Block chroma;
  int mcu_height;
  int mcu_width;

  bool is_height_halved() const { return chroma.height < mcu_height; }
  bool is_width_halved() const { return chroma.width < mcu_width; }
  // libjpeg-turbo does not interpolate between one or two samples, and we have no other way.
  bool is_too_narrow() const { return is_width_halved() && width <= 4; }

  // The row whose chroma is blended into row y's, or y itself.
  std::int64_t neighbor_row(std::int64_t y) const;
  // The MCUs that a region's pixels depend on.
  McuWindow window_around(const Region& region) const;
};

}  // namespace foveal::codec::jpeg

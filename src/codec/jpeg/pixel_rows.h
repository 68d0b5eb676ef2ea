#pragma once

#include <array>
#include <cstdint>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/idct.h"
#include "core/scratch.h"
#include "foveal/image.h"
#include "image/color.h"

namespace foveal::codec::jpeg {

// Makes a region's rows from the top down. It holds the samples of one row of MCUs.
class PixelRows {
 public:
  // `source` gives the MCUs of the raster's window around the region. It and `coding` must outlive
  // the rows. The format is kGray, kRgb or kRgbx.
  PixelRows(const Coding& coding, const Raster& raster, CoefficientSource& source,
            const Region& region, image::PixelFormat format, const Context& context);

  void write_next(std::uint8_t* row);

 private:
  // One component's lines. Line -1 is the last of the MCUs above.
  struct Plane {
    std::uint8_t* samples = nullptr;
    std::int64_t stride = 0;
    int mcu_height = 0;
    int mcu_width = 0;
    // Its blocks in an MCU.
    int down = 1;
    int across = 1;
    Idct idct;

    std::uint8_t* line(std::int64_t y) const { return samples + y * stride; }
  };

  void next_mcu_row();

  const Frame& frame_;
  Raster raster_;
  CoefficientSource& source_;
  Region region_;
  image::PixelFormat format_;
  McuWindow window_;

  Scratch<std::uint8_t> memory_;
  std::array<Plane, kMaxComponents> planes_;
  std::array<std::int16_t*, 2> blended_{};
  // For grey, which is Pillow's and so made from RGB.
  std::uint8_t* rgb_row_ = nullptr;

  std::int64_t y_;
  std::int64_t mcu_row_;
  // The planes' MCUs. The last group may have brought some of the next rows'.
  std::int64_t filled_ = 0;
};

}  // namespace foveal::codec::jpeg

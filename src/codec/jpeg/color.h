#pragma once

#include <array>
#include <cstdint>

#include "image/color.h"

namespace foveal::codec::jpeg {

// How far around a line of samples, or of blended ones, vectors may reach.
inline constexpr int kLinePadding = 128;

// The samples that make up one row of pixels. The lines start at the same pixel.
struct SampleLines {
  struct Chroma {
    const std::uint8_t* nearer;
    // The same line, unless the height is halved.
    const std::uint8_t* farther;
    // Aligned working memory for as many samples.
    std::int16_t* blended;
  };

  const std::uint8_t* luma = nullptr;
  std::array<Chroma, 2> chroma{};
  std::int64_t chroma_count = 0;  // 0 for grey.
  bool is_width_halved = false;
  bool is_height_halved = false;
};

// Upsamples the lines and converts them to RGB (ITU-T T.871, section 7), from pixel `first` on. The
// format is kRgb, or kRgbx with 255 as the fourth sample.
void convert_lines(const SampleLines& lines, std::int64_t first, std::int64_t count,
                   image::PixelFormat format, std::uint8_t* pixels);

}  // namespace foveal::codec::jpeg

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "codec/byte_cursor.h"
#include "codec/decoder.h"
#include "codec/source_name.h"

namespace foveal::codec {

// What the IHDR chunk says (section 11.2.2).
struct PngLayout {
  std::int64_t width = 0;
  std::int64_t height = 0;
  unsigned bit_depth = 0;
  unsigned color_type = 0;
  bool is_interlaced = false;
};

struct PngHeader {
  using Rgba = std::array<std::uint8_t, 4>;

  // Its channels are those of a stored pixel, and its precision is the bit depth.
  ImageHeader image;
  bool is_interlaced = false;
  // With tRNS applied. An index beyond the palette is black.
  std::array<Rgba, 256> palette{};
  bool has_palette_chunk = false;
  // The stored samples of the one grey or RGB colour that tRNS makes transparent.
  std::optional<std::array<int, 3>> transparent_color;

  int pixel_bits() const { return image.channels * image.precision; }
  // Without the filter's byte.
  std::int64_t row_bytes(std::int64_t width) const { return divide_up(width * pixel_bits(), 8); }
};

// That of a file with no other chunks. Throws if the standard has no such layout.
PngHeader png_header(const PngLayout& layout, const SourceName& name);

// Goes over all the chunks, since the orientation may stand after the image data, but reads only
// those that it needs. Once there is an IHDR chunk, the file may end anywhere. The one parser
// behind both the probe and the decoder.
PngHeader read_png_header(ByteCursor& cursor, const SourceName& name);

}  // namespace foveal::codec

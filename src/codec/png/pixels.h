#pragma once

#include <array>
#include <cstdint>

#include "codec/decoder.h"
#include "codec/png/header.h"
#include "core/scratch.h"

namespace foveal::codec {

// Gives each of the samples [first, first + count) of a row of 1, 2 or 4 bits a byte of its own.
void unpack_samples(const std::uint8_t* row, int bits, std::int64_t first, std::int64_t count,
                    std::uint8_t* to);

// Turns a PNG's stored pixels, with at least a byte for each sample, into rows of a format.
class PngRowConverter {
 public:
  PngRowConverter(const PngHeader& header, RowFormat format, std::int64_t width,
                  const Context& context);

  void operator()(const std::uint8_t* stored, std::uint8_t* row) const;

 private:
  void look_up(const std::uint8_t* indices, std::uint8_t* row) const;
  void convert_bytes(const std::uint8_t* pixels, std::uint8_t* row) const;
  void clear_transparent(const std::uint8_t* stored, std::uint8_t* row) const;

  const PngHeader& header_;
  RowFormat format_;
  int channels_;  // Of the rows.
  std::int64_t width_;
  // Grey of fewer than 8 bits is looked up too.
  bool uses_table_;
  std::array<PngHeader::Rgba, 256> table_;
  Scratch<std::uint8_t> high_bytes_;
};

}  // namespace foveal::codec

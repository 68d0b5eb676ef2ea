#pragma once

#include <cstdint>
#include <span>

#include "codec/flaw_log.h"
#include "core/scratch.h"

namespace foveal::codec {

// The run of IDAT chunks, whose data together is one zlib stream.
struct PngDataChunks {
  std::int64_t first = 0;  // The offset at which the first one starts.
  std::int64_t count = 0;
  std::int64_t bytes = 0;  // Of data, as far as the file has it.
};

// Checks the framing and the CRC of every chunk, and tells the log what is wrong.
PngDataChunks survey_png_chunks(std::span<const std::uint8_t> file, const ImageHeader& image,
                                FlawLog& log);

// The zlib stream in one piece.
struct PngStream {
  std::span<const std::uint8_t> bytes;
  Scratch<std::uint8_t> memory;  // Unless the file has it so.
};

PngStream join_png_data(std::span<const std::uint8_t> file, const PngDataChunks& chunks,
                        const Context& context);

}  // namespace foveal::codec

#pragma once

#include <cstdint>
#include <span>

#include "codec/jpeg/file.h"
#include "codec/jpeg/libjpeg/libjpeg.h"

namespace foveal::codec {

// What the bytes that libjpeg has skipped before a marker stand for. JPEG has no checksum, and a
// scan that damage has thrown out of step often shows nothing else than that it finishes early.
enum class StrayBytes {
  kHarmless,  // Among the headers, where they cannot be the remains of one that matters.
  kPadding,   // Zeros after entropy-coded data.
  kSuspect,
  kZeroFill,  // Zeros that stand in place of image data, as after an interrupted download.
};

// For a file with no end marker, whose first scan's header has been read. libjpeg would take zeros
// at its end for data, and without them finds out whether it is cut.
std::span<const std::uint8_t> without_zero_fill(std::span<const std::uint8_t> file,
                                                const jpeg_decompress_struct& decompressor);

// `read` is the file up to the marker, and `count` libjpeg's number of skipped bytes. After a scan,
// those may have stood before any of the restart markers from offset `since` on.
StrayBytes judge_stray_bytes(std::span<const std::uint8_t> read, std::int64_t count,
                             std::int64_t since, const JpegFile& file,
                             const jpeg_decompress_struct& decompressor);

}  // namespace foveal::codec

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "codec/byte_cursor.h"
#include "codec/decoder.h"
#include "codec/jpeg/segments.h"
#include "codec/source_name.h"
#include "foveal/ops/probe_jpeg.h"

namespace foveal::codec {

struct JpegComponent {
  std::uint8_t id = 0;
  // The sampling factors, 1 to 4.
  std::uint8_t horizontal = 1;
  std::uint8_t vertical = 1;
  std::uint8_t quantization_table = 0;
};

struct JpegHeader {
  static constexpr int kMaxComponents = 4;

  JpegInfo info;
  // The first of them, if there are more.
  std::array<JpegComponent, kMaxComponents> components;
  // Where the frame header has 0 for a height that a DNL segment gives.
  std::optional<std::int64_t> deferred_height_offset;
  // Where the first scan's marker is, if the file gets that far.
  std::optional<std::int64_t> first_scan_offset;
  // Those before it.
  JpegSegments segments;

  // The 8x8 blocks of all components.
  std::int64_t block_count() const;
};

ImageHeader image_header(const JpegInfo& info);

// Reads up to the first scan, and through it if the height is deferred. The one parser behind both
// the probe and the decoder, which therefore agree.
JpegHeader read_jpeg_header(ByteCursor& cursor, const SourceName& name);

}  // namespace foveal::codec

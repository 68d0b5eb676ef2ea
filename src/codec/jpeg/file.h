#pragma once

#include <cstdint>
#include <span>

#include "codec/jpeg/header.h"
#include "codec/jpeg/scans.h"
#include "codec/source_name.h"

namespace foveal::codec {

// A JPEG whose markers have been read and found within the limits: what a decoder starts from.
struct JpegFile {
  std::span<const std::uint8_t> bytes;
  SourceName name;
  JpegHeader header;
  JpegScans scans;
};

}  // namespace foveal::codec

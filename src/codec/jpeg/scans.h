#pragma once

#include <cstdint>
#include <span>

#include "codec/jpeg/header.h"

namespace foveal::codec {

// Each scan costs a pass over the image however few its bytes are. Encoders write about ten.
inline constexpr int kMaxJpegScans = 500;

// What the markers say of a file's image data, before any of it is decoded.
struct JpegScans {
  // It stops at one more than the limit.
  int count = 0;
  std::int64_t entropy_coded_bytes = 0;
  // Whether the scans cover every component, and in a progressive file every bit of it.
  bool are_complete = false;
  bool has_end_marker = false;
  // How much of the file is for the decoder: it leaves out a broken segment after the last scan.
  std::int64_t usable_bytes = 0;
  // Where the last scan's entropy-coded data ends: at a marker, or with the file.
  std::int64_t data_end = 0;
  // The whole file's.
  JpegSegments segments;
};

// The header has a first scan, and at most kMaxComponents.
JpegScans survey_scans(std::span<const std::uint8_t> file, const JpegHeader& header);

}  // namespace foveal::codec

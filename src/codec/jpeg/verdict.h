#pragma once

#include <cstdint>
#include <span>

#include "codec/decoder.h"

namespace foveal::codec {

// What can be told, before decoding, of how a program that calls libjpeg will fare with a file.
struct JpegVerdict {
  ImageHeader header;
  // Where the end marker ends.
  std::int64_t end = 0;
  // Whether libjpeg is sure to reach that marker without an error. It raises none for damage within
  // a scan, so that holds for a single scan whose tables it has accepted, and for regular headers.
  bool is_certain = false;
};

// Throws for a file that is refused, arithmetic-coded or lossless, or whose scans are not all there
// with an end marker after them.
JpegVerdict judge_jpeg(std::span<const std::uint8_t> bytes, const Context& context);

}  // namespace foveal::codec

#pragma once

#include <cstdint>
#include <string>

#include "foveal/image.h"

namespace foveal {

enum class JpegProcess { kBaseline, kExtended, kProgressive, kLossless };

// What the stored channels mean. kUnknown has two channels, or more than four.
enum class JpegColorSpace { kGray, kYCbCr, kRgb, kCmyk, kYcck, kUnknown };

struct JpegInfo {
  // As stored, before the orientation is applied.
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;
  int precision = 0;    // Bits per sample.
  int orientation = 1;  // EXIF's 1 to 8, and 1 if it is absent or unreadable.
  JpegProcess process = JpegProcess::kBaseline;
  bool arithmetic = false;  // The entropy coding, if it is not Huffman's.
  bool hierarchical = false;
  JpegColorSpace color_space = JpegColorSpace::kUnknown;
  // Such as "4:2:0", or each channel's factors where that notation has no name: "3x1,1x1,1x1".
  std::string subsampling;

  bool progressive() const { return process == JpegProcess::kProgressive; }
  std::int64_t display_height() const { return orientation >= 5 ? width : height; }
  std::int64_t display_width() const { return orientation >= 5 ? height : width; }

  friend bool operator==(const JpegInfo&, const JpegInfo&) = default;
};

// Reads the headers, and of a file no more than that. Only a height that is given by a DNL segment
// takes it through the first scan.
JpegInfo probe_jpeg(const ImageSource& source);

// The same for a stream, such as a remote object.
JpegInfo probe_jpeg_stream(ReadAt read);

}  // namespace foveal

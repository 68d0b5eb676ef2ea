#pragma once

#include <cstdint>
#include <string_view>

#include "foveal/image.h"

namespace foveal {

struct ImageInfo {
  std::string_view format;  // As detect_format names it.
  // As stored, before the orientation is applied.
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;     // Those of Color::kUnchanged, and so 1 with a palette.
  int bit_depth = 0;    // Of a sample, or of a palette's index.
  int orientation = 1;  // EXIF's 1 to 8, and 1 if it is absent or unreadable.
  bool has_palette = false;

  std::int64_t display_height() const { return orientation >= 5 ? width : height; }
  std::int64_t display_width() const { return orientation >= 5 ? height : width; }

  friend bool operator==(const ImageInfo&, const ImageInfo&) = default;
};

// Reads the headers of a JPEG or a PNG, and skips over the image data.
ImageInfo probe_image(const ImageSource& source);

// The same for a stream, such as a remote object.
ImageInfo probe_image_stream(ReadAt read);

}  // namespace foveal

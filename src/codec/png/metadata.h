#pragma once

#include <optional>

#include "codec/byte_cursor.h"
#include "codec/png/chunks.h"

namespace foveal::codec {

// Finds the orientation where Pillow does: in an eXIf chunk or, as writers kept it before there was
// one, in a text chunk with EXIF or XMP. No other text is read or inflated.
class PngOrientation {
 public:
  // The cursor is at the chunk's data, and is left anywhere in it.
  void feed(ByteCursor& cursor, const PngChunk& chunk);

  // Whether no later chunk can change it.
  bool is_final() const { return exif_.value_or(kAbsent) != kAbsent; }
  // 1 to 8, and 1 if there is none that can be read.
  int value() const;

 private:
  static constexpr int kAbsent = 0;

  // Each is set by the first chunk of its kind.
  std::optional<int> exif_;
  std::optional<int> hexadecimal_exif_;
  std::optional<int> xmp_;
};

}  // namespace foveal::codec

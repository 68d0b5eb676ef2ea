#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codec/byte_cursor.h"

namespace foveal::codec {

// Finds the orientation in the first directory of EXIF data. The data may be split over several
// segments at any byte, and is read as it comes: only the records on the way to the tag.
class ExifOrientation {
 public:
  // Reads from the `size` bytes at the cursor, which follow a segment's "Exif\0\0", and leaves the
  // cursor anywhere among them.
  void feed(ByteCursor& cursor, std::int64_t size);

  // 1 to 8, and 1 if there is none that can be read.
  int value() const { return value_; }
  // Whether the tag is there, be its value valid or not.
  bool is_found() const { return is_found_; }

 private:
  enum class Record { kHeader, kEntryCount, kEntry, kNone };

  std::size_t record_size() const;
  std::uint32_t field(std::size_t offset, std::size_t size) const;
  void take_header();
  void take_entry();

  Record wanted_ = Record::kHeader;
  std::int64_t gap_ = 0;  // The bytes to skip before the wanted record.
  std::array<std::uint8_t, 12> record_{};
  std::size_t filled_ = 0;
  std::uint32_t entries_left_ = 0;
  bool is_big_endian_ = false;
  bool is_found_ = false;
  int value_ = 1;
};

}  // namespace foveal::codec

#include "codec/exif.h"

#include <algorithm>
#include <cstring>

namespace foveal::codec {
namespace {

constexpr std::uint32_t kOrientationTag = 0x0112;
constexpr std::size_t kHeaderSize = 8;

// The bytes in a value of this TIFF type, if it is a short or a long, signed or not. Else 0.
std::size_t integer_size(std::uint32_t type) {
  return type == 3 || type == 8 ? 2 : type == 4 || type == 9 ? 4 : 0;
}

}  // namespace

void ExifOrientation::feed(ByteCursor& cursor, std::int64_t size) {
  while (wanted_ != Record::kNone) {
    const std::int64_t skipped = std::min(gap_, size);
    cursor.skip(skipped);
    gap_ -= skipped;
    size -= skipped;

    const std::size_t missing = record_size() - filled_;
    const std::size_t count = cursor.read(
        std::span(record_).subspan(filled_, std::min(missing, static_cast<std::size_t>(size))));
    size -= static_cast<std::int64_t>(count);
    filled_ += count;
    if (count < missing) return;

    filled_ = 0;
    if (wanted_ == Record::kHeader) {
      take_header();
    } else if (wanted_ == Record::kEntryCount) {
      entries_left_ = field(0, 2);
      wanted_ = entries_left_ > 0 ? Record::kEntry : Record::kNone;
    } else {
      take_entry();
    }
  }
}

std::size_t ExifOrientation::record_size() const {
  return wanted_ == Record::kHeader ? kHeaderSize : wanted_ == Record::kEntryCount ? 2 : 12;
}

std::uint32_t ExifOrientation::field(std::size_t offset, std::size_t size) const {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size; ++i) {
    value = value << 8 | record_[offset + (is_big_endian_ ? i : size - 1 - i)];
  }
  return value;
}

// "II" or "MM", 42, and the offset of the first directory.
void ExifOrientation::take_header() {
  if (std::memcmp(record_.data(), "Exif\0\0", 6) == 0) {  // Some writers repeat it.
    std::copy_n(&record_[6], 2, record_.begin());
    filled_ = 2;
    return;
  }
  is_big_endian_ = record_[0] == 'M';
  const bool has_byte_order = record_[0] == record_[1] && (is_big_endian_ || record_[0] == 'I');
  const bool has_magic = field(2, 2) == 42 || field(2, 2) == 42 << 8;
  gap_ = std::int64_t{field(4, 4)} - std::int64_t{kHeaderSize};
  wanted_ = has_byte_order && has_magic && gap_ >= 0 ? Record::kEntryCount : Record::kNone;
}

// Tag, type, count, and the values if they fit four bytes.
void ExifOrientation::take_entry() {
  if (--entries_left_ == 0) wanted_ = Record::kNone;
  if (field(0, 2) != kOrientationTag) return;
  wanted_ = Record::kNone;
  is_found_ = true;
  const std::size_t size = integer_size(field(2, 2));
  const std::uint64_t bytes = std::uint64_t{field(4, 4)} * size;
  const std::uint32_t value = bytes >= 1 && bytes <= 4 ? field(8, size) : 0;
  if (value >= 1 && value <= 8) value_ = static_cast<int>(value);
}

}  // namespace foveal::codec

#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/scratch.h"
#include "foveal/context.h"

namespace foveal::codec::jpeg {

// What stands between a scan's last MCU and the next marker, besides the rest of a byte.
enum class Remainder { kNothing, kZeros, kOther };

// A window that slides over a scan's data, without the stuffed zero bytes (B.1.1.5).
//
// Each restart marker, and the end of the data, becomes a gap of ones. No code is all ones, and the
// gap outlasts any code and value that run into it, so a decoder that looks for nothing but codes
// cannot pass one unawares.
class ScanBytes {
 public:
  static constexpr int kGapBits = 48;
  // So many bytes may be read after the window's. After the last gap they are zeros.
  static constexpr int kPadding = 1024;

  ScanBytes(std::span<const std::uint8_t> data, int capacity, const Context& context);

  // Drops the first `count` bytes, and then fills the window to about `size`, or its capacity.
  void slide(int count, int size);

  const std::uint8_t* data() const { return buffer_.data(); }
  int size() const { return size_; }
  // The file's bytes that have yet to come into the window.
  std::int64_t unread() const { return std::ssize(unread_); }
  // Whether the window ends with the last gap.
  bool has_end() const { return has_end_; }
  // How many bits have been dropped.
  std::int64_t start() const { return start_; }
  // The bit at which each gap in the window starts. It is negative for one that is partly dropped.
  const std::vector<int>& gaps() const { return gaps_; }

  // Says what is left of the scan after its last MCU, which ends at bit `end`, counted like
  // start(). It slides to the end.
  Remainder remainder_after(std::int64_t end);

 private:
  void take_marker();

  std::span<const std::uint8_t> data_;
  std::span<const std::uint8_t> unread_;
  int capacity_;
  Scratch<std::uint8_t> buffer_;
  std::int64_t start_ = 0;
  int size_ = 0;
  std::vector<int> gaps_;
  int next_restart_ = 0;
  bool has_end_ = false;
};

inline std::uint64_t big_endian_64(const std::uint8_t* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return __builtin_bswap64(word);
}

// At least 57 bits from bit `position` on, at the top of a word.
inline std::uint64_t bits_at(const std::uint8_t* bytes, std::uint32_t position) {
  return big_endian_64(bytes + position / 8) << (position % 8);
}

}  // namespace foveal::codec::jpeg

#pragma once

#include <array>
#include <cstdint>

#include "core/scratch.h"
#include "foveal/context.h"

namespace foveal::codec {

// What a byte is predicted from (section 9.2).
enum class PngFilter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

// Undoes the filters of one pass, from the top down.
class Unfilter {
 public:
  static constexpr int kStripRows = 16;
  // It may read this many bytes after the last row.
  static constexpr std::int64_t kOverread = 192;

  // `filtered` has `height` rows, `stride` apart, that each start with a valid filter. Only their
  // first `length` bytes after that are wanted. `pixel_bytes` is 1, 2, 3, 4, 6 or 8.
  Unfilter(const std::uint8_t* filtered, std::int64_t stride, std::int64_t height,
           std::int64_t length, int pixel_bytes, const Context& context);

  // The next row, which is valid until the next call.
  const std::uint8_t* next() {
    if (row_ % kStripRows == 0) undo_strip();
    return rows_[row_++ % kStripRows];
  }

 private:
  void undo_strip();

  const std::uint8_t* filtered_;
  std::int64_t stride_;
  std::int64_t height_;
  std::int64_t length_;
  int pixel_bytes_;
  std::int64_t row_ = 0;

  std::int64_t slot_stride_;
  Scratch<std::uint8_t> slots_;
  std::array<const std::uint8_t*, kStripRows> rows_{};
};

}  // namespace foveal::codec

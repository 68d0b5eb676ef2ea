#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "foveal/image.h"

namespace foveal::codec {

// Walks forwards through bytes in memory, or through a stream that it reads a window at a time.
class ByteCursor {
 public:
  explicit ByteCursor(std::span<const std::uint8_t> bytes) : window_(bytes) {}
  // `read` and `buffer` must outlive the cursor.
  ByteCursor(ReadAt read, std::span<std::uint8_t> buffer) : read_(read), buffer_(buffer) {}

  std::int64_t position() const { return position_; }

  std::optional<std::uint8_t> peek() {
    if (window_.empty() && !refill()) return std::nullopt;
    return window_.front();
  }

  std::optional<std::uint8_t> next() {
    const std::optional<std::uint8_t> byte = peek();
    if (byte) skip(1);
    return byte;
  }

  // Returns how many bytes it has read, which is fewer than asked only at the end.
  std::size_t read(std::span<std::uint8_t> to);

  // It reads nothing, and so may well pass the end.
  void skip(std::int64_t count) {
    const auto bytes = static_cast<std::size_t>(count);
    window_ = window_.subspan(bytes < window_.size() ? bytes : window_.size());
    position_ += count;
  }

  // Passes whatever stands before the next JPEG marker, be it stray bytes or entropy-coded data,
  // and then the marker. Returns its code, or nothing at the end.
  std::optional<std::uint8_t> next_marker();

 private:
  bool refill();

  std::span<const std::uint8_t> window_;
  std::int64_t position_ = 0;
  std::optional<ReadAt> read_;
  std::span<std::uint8_t> buffer_;
};

constexpr int big_endian_16(const std::uint8_t* bytes) { return bytes[0] << 8 | bytes[1]; }

}  // namespace foveal::codec

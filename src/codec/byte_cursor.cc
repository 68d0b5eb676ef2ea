#include "codec/byte_cursor.h"

#include <algorithm>

namespace foveal::codec {
namespace {

// How many of the first bytes are sure not to start a marker, as FF does unless 00 follows.
std::size_t count_plain_bytes(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t kBlock = 128;
  if (bytes.empty() || bytes[0] == 0xFF) return 0;
  std::size_t count = 0;
  for (; count + kBlock < bytes.size(); count += kBlock) {
    const std::uint8_t* block = bytes.data() + count;
    // Without a branch, so that the compiler vectorises it.
    std::uint8_t codes = 0;
    for (std::size_t i = 0; i < kBlock; ++i) codes |= (block[i] == 0xFF ? 0xFF : 0) & block[i + 1];
    if (codes != 0) break;
  }
  while (count < bytes.size() && bytes[count] != 0xFF) ++count;
  return count;
}

}  // namespace

std::size_t ByteCursor::read(std::span<std::uint8_t> to) {
  std::size_t filled = 0;
  while (filled < to.size() && (!window_.empty() || refill())) {
    const std::size_t count = std::min(to.size() - filled, window_.size());
    std::copy_n(window_.data(), count, to.data() + filled);
    skip(static_cast<std::int64_t>(count));
    filled += count;
  }
  return filled;
}

std::optional<std::uint8_t> ByteCursor::next_marker() {
  while (true) {
    skip(static_cast<std::int64_t>(count_plain_bytes(window_)));
    std::optional<std::uint8_t> byte = next();
    if (!byte) return std::nullopt;
    if (*byte != 0xFF) continue;
    while (byte == 0xFF) byte = next();  // Fill bytes.
    if (byte != 0) return byte;
  }
}

bool ByteCursor::refill() {
  if (!read_) return false;
  window_ = buffer_.first(std::min((*read_)(position_, buffer_), buffer_.size()));
  if (window_.empty()) read_.reset();
  return !window_.empty();
}

}  // namespace foveal::codec

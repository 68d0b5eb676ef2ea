#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace foveal::codec {

// The most bytes that sniff_format looks at.
inline constexpr std::size_t kSniffedBytes = 32;

inline bool starts_as_jpeg(std::span<const std::uint8_t> head) {
  return head.size() >= 2 && head[0] == 0xFF && head[1] == 0xD8;
}

// The format that a file's first bytes announce, such as "JPEG", "PNG" or "HTML". Empty if unknown.
std::string_view sniff_format(std::span<const std::uint8_t> head);

}  // namespace foveal::codec

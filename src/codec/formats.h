#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/source_name.h"

namespace foveal::codec {

// The most bytes that sniff_format looks at.
inline constexpr std::size_t kSniffedBytes = 32;

inline bool starts_as_jpeg(std::span<const std::uint8_t> head) {
  return head.size() >= 2 && head[0] == 0xFF && head[1] == 0xD8;
}

// The signature's other four bytes are there to show damage, which the decoder then names.
inline bool starts_as_png(std::span<const std::uint8_t> head) {
  return head.size() >= 4 && head[0] == 0x89 && head[1] == 'P' && head[2] == 'N' && head[3] == 'G';
}

inline bool has_decoder(std::span<const std::uint8_t> head) {
  return starts_as_jpeg(head) || starts_as_png(head);
}

inline bool has_decoder(std::string_view format) { return format == "JPEG" || format == "PNG"; }

// The format that a file's first bytes announce, such as "JPEG", "PNG" or "HTML". Empty if unknown.
std::string_view sniff_format(std::span<const std::uint8_t> head);

struct ExpectedFormat {
  std::string_view name;
  std::string_view first_bytes;
};

inline constexpr ExpectedFormat kJpegFormat = {"a JPEG", "FF D8"};
inline constexpr ExpectedFormat kDecodedFormats = {"a JPEG or a PNG", "FF D8 or 89 50 4E 47"};

// Says what a file is instead.
[[noreturn]] void refuse_format(std::span<const std::uint8_t> head, ExpectedFormat expected,
                                const SourceName& name);

}  // namespace foveal::codec

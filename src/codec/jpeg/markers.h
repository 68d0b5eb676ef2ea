#pragma once

#include <cstdint>

// The second byte of the markers of ITU-T T.81, table B.1.
namespace foveal::codec::marker {

inline constexpr std::uint8_t kTemporary = 0x01;
inline constexpr std::uint8_t kBaselineFrame = 0xC0;
inline constexpr std::uint8_t kHuffmanTables = 0xC4;
inline constexpr std::uint8_t kExtension = 0xC8;
inline constexpr std::uint8_t kArithmeticTables = 0xCC;
inline constexpr std::uint8_t kFirstRestart = 0xD0;
inline constexpr std::uint8_t kStartOfImage = 0xD8;
inline constexpr std::uint8_t kEndOfImage = 0xD9;
inline constexpr std::uint8_t kStartOfScan = 0xDA;
inline constexpr std::uint8_t kQuantizationTables = 0xDB;
inline constexpr std::uint8_t kNumberOfLines = 0xDC;
inline constexpr std::uint8_t kRestartInterval = 0xDD;
inline constexpr std::uint8_t kHierarchy = 0xDE;
inline constexpr std::uint8_t kJfif = 0xE0;
inline constexpr std::uint8_t kExif = 0xE1;
inline constexpr std::uint8_t kAdobe = 0xEE;
inline constexpr std::uint8_t kJpegLsFrame = 0xF7;
inline constexpr std::uint8_t kComment = 0xFE;

constexpr bool is_frame(std::uint8_t code) {
  return (code & 0xF0) == 0xC0 && code != kHuffmanTables && code != kExtension &&
         code != kArithmeticTables;
}

constexpr bool is_restart(std::uint8_t code) { return (code & 0xF8) == kFirstRestart; }

constexpr bool is_application(std::uint8_t code) { return (code & 0xF0) == kJfif; }

// The standard gives these no meaning, so they come from damage or stray bytes.
constexpr bool is_reserved(std::uint8_t code) { return code > kTemporary && code < kBaselineFrame; }

// Whether a segment follows, which starts with its length.
constexpr bool has_segment(std::uint8_t code) {
  return code >= kBaselineFrame && !is_restart(code) && code != kStartOfImage &&
         code != kEndOfImage;
}

}  // namespace foveal::codec::marker

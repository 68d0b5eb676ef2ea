#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "codec/byte_cursor.h"

// The framing of a PNG file: ISO/IEC 15948, section 5.
namespace foveal::codec {

inline constexpr std::int64_t kPngSignatureBytes = 8;
// The largest length, height or width.
inline constexpr std::int64_t kMaxPngInteger = 0x7FFF'FFFF;

constexpr std::uint32_t big_endian_32(const std::uint8_t* bytes) {
  return static_cast<std::uint32_t>(big_endian_16(bytes)) << 16 | big_endian_16(bytes + 2);
}

// A length and a type stand before the data, and a CRC of the type and the data behind it.
struct PngChunk {
  static constexpr std::int64_t kTypeBytes = 4;
  static constexpr std::int64_t kCrcBytes = 4;

  std::array<char, kTypeBytes> letters{};
  std::int64_t offset = 0;  // Of the data.
  std::int64_t size = 0;

  std::string_view type() const { return {letters.data(), letters.size()}; }
  std::int64_t end() const { return offset + size + kCrcBytes; }
  // One that a decoder must know.
  bool is_critical() const { return letters[0] <= 'Z'; }
  bool has_reserved_bit() const { return letters[2] > 'Z'; }
  bool is_well_formed() const {
    const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
    return size <= kMaxPngInteger && std::ranges::all_of(letters, is_letter);
  }
};

// Reads the start of the chunk at `offset`, which is not before the cursor, and leaves the cursor
// at its data. Nothing if the file ends first.
inline std::optional<PngChunk> read_png_chunk(ByteCursor& cursor, std::int64_t offset) {
  cursor.skip(offset - cursor.position());
  std::array<std::uint8_t, 8> fields{};
  if (cursor.read(fields) < fields.size()) return std::nullopt;
  PngChunk chunk{.offset = cursor.position(), .size = big_endian_32(fields.data())};
  std::copy_n(&fields[4], chunk.letters.size(), chunk.letters.begin());
  return chunk;
}

}  // namespace foveal::codec

#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace foveal::test {

// The colour types, each with the samples of its pixel and a bit depth.
struct PngKind {
  std::uint8_t color_type, channels, depth;
};

inline constexpr PngKind kPngKinds[] = {{0, 1, 1}, {0, 1, 2},  {0, 1, 4},  {0, 1, 8}, {0, 1, 16},
                                        {2, 3, 8}, {2, 3, 16}, {3, 1, 1},  {3, 1, 2}, {3, 1, 4},
                                        {3, 1, 8}, {4, 2, 8},  {4, 2, 16}, {6, 4, 8}, {6, 4, 16}};

struct PngRecipe {
  std::uint32_t height = 37;
  std::uint32_t width = 45;
  PngKind kind = {2, 3, 8};
  bool is_interlaced = false;
  unsigned filters = 0b11111;  // A bit for each that a row may have.
  bool has_transparency = false;
  std::uint8_t byte_mask = 0xFF;  // Of the filtered bytes. Few values make ties, and runs.
  int compression = 1;
  std::size_t chunk_bytes = 1000;
  unsigned seed = 1;
};

inline void append_32(std::vector<std::uint8_t>& bytes, std::uint32_t value) {
  for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<std::uint8_t>(value >> shift));
}

inline void append_chunk(std::vector<std::uint8_t>& file, std::string_view type,
                         std::span<const std::uint8_t> data) {
  append_32(file, data.size());
  const std::size_t start = file.size();
  file.insert(file.end(), type.begin(), type.end());
  file.insert(file.end(), data.begin(), data.end());
  append_32(file, crc32(0, &file[start], file.size() - start));
}

// Its filtered bytes are noise. What pixels those make is for a decoder to say.
inline std::vector<std::uint8_t> make_png(const PngRecipe& recipe = {}) {
  using Bytes = std::vector<std::uint8_t>;
  std::minstd_rand random(recipe.seed);
  const auto append_noise = [&](Bytes bytes, std::size_t count, std::uint8_t mask) {
    while (count-- > 0) bytes.push_back(random() >> 8 & mask);
    return bytes;
  };
  const auto [color_type, channels, depth] = recipe.kind;

  struct Pass {
    std::uint32_t top, left, down, across;
  };
  std::vector<Pass> passes = {{0, 0, 1, 1}};
  if (recipe.is_interlaced) {
    passes = {{0, 0, 8, 8}, {0, 4, 8, 8}, {4, 0, 8, 4}, {0, 2, 4, 4},
              {2, 0, 4, 2}, {0, 1, 2, 2}, {1, 0, 2, 1}};
  }
  Bytes rows;
  for (const Pass& pass : passes) {
    const std::size_t width = (recipe.width + pass.across - 1 - pass.left) / pass.across;
    for (std::uint32_t y = pass.top; y < recipe.height && width > 0; y += pass.down) {
      std::uint8_t filter = (random() >> 8) % 5;
      while ((recipe.filters >> filter & 1) == 0) filter = (filter + 1) % 5;
      rows.push_back(filter);
      rows = append_noise(std::move(rows), (width * channels * depth + 7) / 8, recipe.byte_mask);
    }
  }
  uLongf size = compressBound(rows.size());
  Bytes stream(size);
  compress2(stream.data(), &size, rows.data(), rows.size(), recipe.compression);

  Bytes file = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
  Bytes header;
  append_32(header, recipe.width);
  append_32(header, recipe.height);
  for (const int field : {+depth, +color_type, 0, 0, +recipe.is_interlaced})
    header.push_back(field);
  append_chunk(file, "IHDR", header);
  if (color_type == 3) append_chunk(file, "PLTE", append_noise({}, 3 << depth, 0xFF));
  if (recipe.has_transparency && color_type < 4) {
    append_chunk(file, "tRNS",
                 color_type == 3 ? append_noise({}, 1 << (depth - 1), 0xFF) : Bytes(2 * channels));
  }
  for (std::size_t at = 0; at < size; at += recipe.chunk_bytes) {
    append_chunk(
        file, "IDAT",
        std::span(stream).subspan(at, std::min<std::size_t>(recipe.chunk_bytes, size - at)));
  }
  append_chunk(file, "IEND", {});
  return file;
}

}  // namespace foveal::test

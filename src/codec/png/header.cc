#include "codec/png/header.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <span>

#include "codec/formats.h"
#include "codec/png/chunks.h"
#include "codec/png/metadata.h"

namespace foveal::codec {
namespace {

// Table 11.1, by colour type: the samples of a pixel, and the sum of the bit depths allowed.
constexpr struct {
  int channels;
  unsigned depths;
} kColorTypes[] = {{1, 1 + 2 + 4 + 8 + 16},
                   {0, 0},
                   {3, 8 + 16},
                   {1, 1 + 2 + 4 + 8},
                   {2, 8 + 16},
                   {0, 0},
                   {4, 8 + 16}};
constexpr unsigned kPaletteColorType = 3;
constexpr std::size_t kHeaderFieldBytes = 13;
constexpr std::string_view kBadHeader = "is damaged: its header's ";

void read_signature(ByteCursor& cursor, const SourceName& name) {
  constexpr std::array<std::uint8_t, kPngSignatureBytes> kSignature = {0x89, 'P',  'N',  'G',
                                                                       '\r', '\n', 0x1A, '\n'};
  std::array<std::uint8_t, kPngSignatureBytes> head{};
  const std::size_t size = cursor.read(head);
  if (head == kSignature) return;
  if (!starts_as_png(head)) refuse_format(std::span(head).first(size), kDecodedFormats, name);
  name.fail_decode(
      size < head.size()
          ? "is truncated inside its signature"
          : "is damaged: its PNG signature has been changed, as by a transfer in text mode");
}

// Returns the offset of the next chunk.
std::int64_t read_ihdr(ByteCursor& cursor, const SourceName& name, PngHeader& header) {
  const std::optional<PngChunk> chunk = read_png_chunk(cursor, kPngSignatureBytes);
  if (chunk && chunk->type() == "CgBI") {
    name.fail_decode("is Apple's CgBI variant of PNG, which is unsupported");
  }
  std::array<std::uint8_t, kHeaderFieldBytes + PngChunk::kCrcBytes> fields{};
  if (!chunk || cursor.read(fields) < fields.size())
    name.fail_decode("is truncated inside its header");
  if (chunk->type() != "IHDR" || chunk->size != kHeaderFieldBytes) {
    name.fail_decode("is damaged: it must start with an IHDR chunk of 13 bytes");
  }
  const std::uint32_t type_crc = libdeflate_crc32(0, chunk->letters.data(), PngChunk::kTypeBytes);
  if (libdeflate_crc32(type_crc, fields.data(), kHeaderFieldBytes) !=
      big_endian_32(&fields[kHeaderFieldBytes])) {
    name.fail_decode("is damaged: the checksum of its IHDR chunk is wrong");
  }

  if (fields[10] != 0 || fields[11] != 0 || fields[12] > 1) {
    name.fail_decode(kBadHeader,
                     "methods of compression, filtering and interlacing must be 0, 0 and ",
                     "0 or 1, got ", +fields[10], ", ", +fields[11], " and ", +fields[12]);
  }
  header = png_header({big_endian_32(fields.data()), big_endian_32(&fields[4]), fields[8],
                       fields[9], fields[12] == 1},
                      name);
  return chunk->end();
}

// As much of the chunk's data as fits.
std::span<const std::uint8_t> read_data(ByteCursor& cursor, const PngChunk& chunk,
                                        std::span<std::uint8_t> buffer) {
  return buffer.first(cursor.read(buffer.first(std::min(chunk.size, std::ssize(buffer)))));
}

void take_palette(std::span<const std::uint8_t> colors, PngHeader& header) {
  header.has_palette_chunk = true;
  for (std::size_t i = 0; i < colors.size() / 3; ++i) {
    std::copy_n(&colors[3 * i], 3, header.palette[i].begin());
  }
}

void take_transparency(std::span<const std::uint8_t> data, PngHeader& header) {
  const auto channels = static_cast<std::size_t>(header.image.channels);
  if (header.image.has_palette) {
    for (std::size_t i = 0; i < std::min(data.size(), header.palette.size()); ++i) {
      header.palette[i][3] = data[i];
    }
  } else if (channels % 2 == 1 && data.size() >= 2 * channels) {
    auto& color = header.transparent_color.emplace();
    const int mask = (1 << header.image.precision) - 1;
    for (std::size_t c = 0; c < channels; ++c) color[c] = big_endian_16(&data[2 * c]) & mask;
  }
}

}  // namespace

PngHeader png_header(const PngLayout& layout, const SourceName& name) {
  const auto [width, height, depth, color_type, is_interlaced] = layout;
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxPngInteger) {
    name.fail_decode(kBadHeader, "sizes must be from 1 to 2^31 - 1, got ", height, " rows of ",
                     width);
  }
  if (color_type >= std::size(kColorTypes) || !std::has_single_bit(depth) ||
      (kColorTypes[color_type].depths & depth) == 0) {
    name.fail_decode(kBadHeader, "colour type ", color_type, " with bit depth ", depth,
                     " does not exist");
  }
  PngHeader header{.image = {.format = "PNG",
                             .height = height,
                             .width = width,
                             .channels = kColorTypes[color_type].channels,
                             .precision = static_cast<int>(depth),
                             .has_palette = color_type == kPaletteColorType,
                             .converts_to_8_bits = true},
                   .is_interlaced = is_interlaced};
  header.palette.fill({0, 0, 0, 255});
  return header;
}

PngHeader read_png_header(ByteCursor& cursor, const SourceName& name) {
  read_signature(cursor, name);
  PngHeader header;
  PngOrientation orientation;
  std::array<std::uint8_t, 3 * 256> buffer;
  bool has_reached_data = false;
  for (auto chunk = read_png_chunk(cursor, read_ihdr(cursor, name, header));
       chunk && chunk->is_well_formed() && chunk->type() != "IEND";
       chunk = read_png_chunk(cursor, chunk->end())) {
    if (chunk->type() == "IDAT") {
      if (orientation.is_final()) break;
      has_reached_data = true;
    } else if (chunk->type() == "PLTE" && !has_reached_data) {
      take_palette(read_data(cursor, *chunk, buffer), header);
    } else if (chunk->type() == "tRNS" && !has_reached_data) {
      take_transparency(read_data(cursor, *chunk, buffer), header);
    } else {
      orientation.feed(cursor, *chunk);
    }
  }
  header.image.orientation = orientation.value();
  return header;
}

}  // namespace foveal::codec

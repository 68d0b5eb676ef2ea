#include "codec/png/survey.h"

#include <libdeflate.h>

#include <algorithm>

#include "codec/png/chunks.h"

namespace foveal::codec {
namespace {

using Bytes = std::span<const std::uint8_t>;

// As much of it as the file has.
Bytes data_of(Bytes file, const PngChunk& chunk) {
  return file.subspan(chunk.offset, std::min(chunk.size, std::ssize(file) - chunk.offset));
}

bool has_right_crc(Bytes file, const PngChunk& chunk) {
  const Bytes covered =
      file.subspan(chunk.offset - PngChunk::kTypeBytes, PngChunk::kTypeBytes + chunk.size);
  return libdeflate_crc32(0, covered.data(), covered.size()) ==
         big_endian_32(&file[chunk.offset + chunk.size]);
}

class Survey {
 public:
  Survey(Bytes file, const ImageHeader& image, FlawLog& log)
      : file_(file), image_(image), log_(log) {}

  PngDataChunks run() && {
    ByteCursor cursor(file_);
    for (std::int64_t offset = kPngSignatureBytes;;) {
      const std::optional<PngChunk> chunk = read_png_chunk(cursor, offset);
      if (!chunk || chunk->type() == "IEND") {
        // Whether any image data is missing shows when it is inflated.
        if (!chunk || chunk->end() > std::ssize(file_) || !has_right_crc(file_, *chunk)) {
          log_.irregularity("it has no intact IEND chunk");
        }
        return data_;
      }
      if (!chunk->is_well_formed()) {
        // After the data, it may be padding or a trailer where IEND should be.
        const std::string sign = concat("there is no chunk at offset ", offset);
        data_.count > 0 ? log_.irregularity(sign) : log_.damage("is damaged: " + sign);
        return data_;
      }
      check_place(*chunk, offset);
      if (chunk->end() > std::ssize(file_)) {
        log_.damage(concat("is a PNG that is truncated inside its ", chunk->type(), " chunk"));
        return data_;
      }
      check_crc(*chunk, offset);
      offset = chunk->end();
    }
  }

 private:
  void check_place(const PngChunk& chunk, std::int64_t offset) {
    const std::string_view type = chunk.type();
    is_past_data_ = is_past_data_ || (data_.count > 0 && type != "IDAT");
    if (type == "IDAT" && !is_past_data_) {
      if (data_.count++ == 0) data_.first = offset;
      data_.bytes += std::ssize(data_of(file_, chunk));
    } else if (type == "IHDR") {
      if (offset != kPngSignatureBytes) log_.damage("is damaged: it has two IHDR chunks");
    } else if (type == "IDAT" || type == "PLTE" || type == "tRNS") {
      if (is_past_data_ || has_transparency_ || !take_colors(chunk)) {
        log_.irregularity(concat("its ", type, " chunk at offset ", offset,
                                 " is out of place or of the wrong size"));
      }
    } else if (chunk.is_critical()) {
      log_.suspicion(concat("it has a critical chunk of the unknown type ", type));
    } else if (chunk.has_reserved_bit()) {
      log_.irregularity(concat("it has a chunk of the reserved type ", type));
    }
  }

  // Whether this image may have this PLTE or tRNS chunk next (sections 11.2.3 and 11.3.2.1).
  bool take_colors(const PngChunk& chunk) {
    if (chunk.type() == "tRNS") {
      has_transparency_ = true;
      if (image_.has_palette) return chunk.size > 0 && chunk.size <= palette_colors_;
      return image_.channels % 2 == 1 && chunk.size == std::int64_t{2} * image_.channels;
    }
    const std::int64_t most = image_.has_palette     ? 1 << image_.precision
                              : image_.channels >= 3 ? 256
                                                     : 0;
    const bool is_first = palette_colors_ == 0;
    palette_colors_ = chunk.size / 3;
    return is_first && chunk.size % 3 == 0 && palette_colors_ > 0 && palette_colors_ <= most;
  }

  void check_crc(const PngChunk& chunk, std::int64_t offset) {
    if (has_right_crc(file_, chunk)) return;
    const std::string sign =
        concat("the checksum of its ", chunk.type(), " chunk at offset ", offset, " is wrong");
    is_past_data_ ? log_.suspicion(sign) : log_.damage("is damaged: " + sign);
  }

  Bytes file_;
  const ImageHeader& image_;
  FlawLog& log_;
  PngDataChunks data_;
  bool is_past_data_ = false;
  std::int64_t palette_colors_ = 0;
  bool has_transparency_ = false;
};

}  // namespace

PngDataChunks survey_png_chunks(Bytes file, const ImageHeader& image, FlawLog& log) {
  return Survey(file, image, log).run();
}

PngStream join_png_data(Bytes file, const PngDataChunks& chunks, const Context& context) {
  ByteCursor cursor(file);
  std::optional<PngChunk> chunk = read_png_chunk(cursor, chunks.first);
  if (chunk && chunks.count == 1) return {data_of(file, *chunk)};
  const Scratch<std::uint8_t> memory(context, chunks.bytes);
  // The bounds hold even if the caller's bytes have changed since the survey.
  std::int64_t size = 0;
  for (; chunk && size < chunks.bytes; chunk = read_png_chunk(cursor, chunk->end())) {
    const Bytes data = data_of(file, *chunk);
    const std::int64_t count = std::min(std::ssize(data), chunks.bytes - size);
    std::copy_n(data.data(), count, memory.data() + size);
    size += count;
  }
  return {memory.span().first(size), memory};
}

}  // namespace foveal::codec

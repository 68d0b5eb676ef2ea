#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "codec/byte_cursor.h"
#include "codec/encoded_image.h"
#include "core/arithmetic.h"
#include "foveal/context.h"
#include "foveal/dtype.h"
#include "foveal/image.h"

namespace foveal::codec {

struct DecodeLimits {
  std::int64_t max_pixels = kDefaultMaxPixels;
  bool allow_truncated = false;
  bool strict = false;
  bool allow_padding = false;  // What strict lets pass: zeros after a JPEG's entropy-coded data.
};

// What a decoder writes: one of Color's, or Pillow's own layout of RGB.
enum class RowFormat { kRgb, kGray, kUnchanged, kRgba, kRgbx };  // The x is 255.

constexpr RowFormat row_format(Color color) {
  return color == Color::kRgb    ? RowFormat::kRgb
         : color == Color::kGray ? RowFormat::kGray
         : color == Color::kRgba ? RowFormat::kRgba
                                 : RowFormat::kUnchanged;
}

// What was wrong with a file that has been decoded all the same. Each is a whole message.
struct Flaws {
  std::optional<std::string> truncated;  // The error that allow_truncated has held back.
  std::optional<std::string> suspect;    // A sign of damage that a sound file may show too.
};

// What a file of any format says of its image.
struct ImageHeader {
  std::string_view format;  // As detect_format names it.
  // As stored, before the orientation is applied.
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;     // Those of Color::kUnchanged.
  int precision = 0;    // Bits per sample.
  int orientation = 1;  // EXIF's 1 to 8.
  bool can_downscale = false;
  bool has_palette = false;
  // Whether deep samples lose their low bits in any rows but unchanged ones, as in Pillow.
  bool converts_to_8_bits = false;

  constexpr DType dtype() const { return precision > 8 ? DType::kUInt16 : DType::kUInt8; }
  constexpr DType row_dtype(RowFormat rows) const {
    return converts_to_8_bits && rows != RowFormat::kUnchanged ? DType::kUInt8 : dtype();
  }
  constexpr int row_channels(RowFormat rows) const {
    if (rows == RowFormat::kUnchanged) return channels;
    return rows == RowFormat::kGray ? 1 : rows == RowFormat::kRgb ? 3 : 4;
  }
};

// Decodes one region of an image from the top down:
//
//   const EncodedImage file("load_batch", "sources[3]", source, context);
//   const auto decoder = open_decoder(file, limits, context);
//   decoder->start(region, RowFormat::kRgb, 1);
//   decoder->read_rows(pixels, byte_stride, region.height);
//   const Flaws flaws = decoder->finish();
//
// Any step may throw an Error that names the source. The decoder is then only fit to be destroyed.
class Decoder {
 public:
  // libjpeg-turbo writes a row that is aligned to a vector with non-temporal stores. Rows that are
  // about to be read again start this far into aligned memory, and this far apart.
  static constexpr std::int64_t kCachedRowOffset = 8;
  static constexpr std::int64_t cached_row_stride(std::int64_t row_bytes) {
    return round_up(row_bytes, 32);
  }

  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  const ImageHeader& header() const { return header_; }

  // `region` is not empty and lies in the stored image, whose sizes are divide_up(size, downscale).
  // `downscale` is 1, or also 2, 4 or 8 if the header allows it. Rows then hold
  // region.width * header().row_channels(format) samples of header().row_dtype(format).
  virtual void start(const Region& region, RowFormat format, int downscale) = 0;

  // Writes the region's next `count` rows.
  virtual void read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) = 0;

  // Call it after the last row that is wanted. It goes through the rest of the data, since damage
  // inside the region may show only at the end.
  virtual Flaws finish() = 0;

 protected:
  explicit Decoder(const ImageHeader& header) : header_(header) {}

 private:
  ImageHeader header_;
};

// Of a JPEG or a PNG that starts at the cursor. Any other format is refused by name.
ImageHeader read_image_header(ByteCursor& cursor, const SourceName& name);

// Refuses an image of more pixels than the limit.
void check_pixel_count(const ImageHeader& header, const DecodeLimits& limits,
                       const SourceName& name);

// Reads the header, and refuses what cannot or may not be decoded before anything large is
// allocated. `file` and `context` must outlive the decoder.
std::unique_ptr<Decoder> open_decoder(const EncodedImage& file, const DecodeLimits& limits,
                                      const Context& context);

}  // namespace foveal::codec

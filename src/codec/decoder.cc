#include "codec/decoder.h"

#include <array>

#include "codec/formats.h"
#include "codec/jpeg/header.h"
#include "codec/jpeg/open.h"
#include "codec/png/decoder.h"
#include "codec/png/header.h"

namespace foveal::codec {

// A stream cannot go back, so one byte chooses the parser, which checks the rest of its signature.
ImageHeader read_image_header(ByteCursor& cursor, const SourceName& name) {
  if (cursor.peek() == 0xFF) return image_header(read_jpeg_header(cursor, name).info);
  if (cursor.peek() == 0x89) return read_png_header(cursor, name).image;
  std::array<std::uint8_t, kSniffedBytes> head{};
  refuse_format(std::span(head).first(cursor.read(head)), kDecodedFormats, name);
}

void check_pixel_count(const ImageHeader& header, const DecodeLimits& limits,
                       const SourceName& name) {
  if (header.height * header.width > limits.max_pixels) {
    name.fail_decode("must have at most max_pixels = ", limits.max_pixels, " pixels, got ",
                     header.height, " rows of ", header.width);
  }
}

std::unique_ptr<Decoder> open_decoder(const EncodedImage& file, const DecodeLimits& limits,
                                      const Context& context) {
  if (starts_as_jpeg(file.bytes())) return open_jpeg(file, limits, context);
  if (starts_as_png(file.bytes())) return open_png(file, limits, context);
  refuse_format(file.bytes(), kDecodedFormats, file.name());
}

}  // namespace foveal::codec

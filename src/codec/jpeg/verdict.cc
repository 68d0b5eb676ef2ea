#include "codec/jpeg/verdict.h"

#include "codec/jpeg/header.h"
#include "codec/jpeg/libjpeg/decoder.h"
#include "codec/jpeg/markers.h"
#include "codec/jpeg/open.h"

namespace foveal::codec {

JpegVerdict judge_jpeg(std::span<const std::uint8_t> bytes, const Context& context) {
  const ImageSource source(bytes);
  const EncodedImage file("Image.load", "the file", source, context);
  const DecodeLimits limits{.max_pixels = kMaxJpegSide * kMaxJpegSide};
  const JpegFile jpeg = read_jpeg_file(file, limits);
  const JpegInfo& info = jpeg.header.info;
  const JpegScans& scans = jpeg.scans;
  if (!scans.are_complete || !scans.has_end_marker || jpeg.header.deferred_height_offset ||
      bytes[static_cast<std::size_t>(scans.data_end) + 1] != marker::kEndOfImage) {
    file.name().fail_decode("must have all its scans, and then its end marker");
  }
  const bool is_certain = scans.count == 1 && !info.progressive() && !info.arithmetic;
  // Starting a scan is what checks its tables.
  if (is_certain)
    open_with_libjpeg(jpeg, limits, context)->start({0, 0, 1, 1}, RowFormat::kGray, 1);
  return {image_header(info), scans.data_end + 2, is_certain};
}

}  // namespace foveal::codec

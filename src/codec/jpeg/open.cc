#include "codec/jpeg/open.h"

#include <algorithm>

#include "codec/jpeg/fast_decoder.h"
#include "codec/jpeg/libjpeg/decoder.h"
#include "codec/jpeg/libjpeg/support.h"

namespace foveal::codec {
namespace {

JpegHeader read_decodable_header(const EncodedImage& file, const DecodeLimits& limits) {
  const SourceName& name = file.name();
  ByteCursor cursor(file.bytes());
  JpegHeader header = read_jpeg_header(cursor, name);
  const JpegInfo& info = header.info;
  if (const std::string kind = unsupported_jpeg_kind(info); !kind.empty()) {
    name.fail_decode("is a ", kind);
  }
  check_pixel_count(image_header(info), limits, name);
  if (std::max(info.height, info.width) > kMaxJpegSide) {
    name.fail_decode("must have at most ", kMaxJpegSide, " pixels on a side, got ", info.height,
                     " rows of ", info.width);
  }
  if (!header.first_scan_offset) name.fail_decode("is truncated: it ends before its image data");
  return header;
}

JpegScans survey_decodable_scans(const EncodedImage& file, const JpegHeader& header,
                                 const DecodeLimits& limits) {
  const SourceName& name = file.name();
  const JpegScans scans = survey_scans(file.bytes(), header);
  if (scans.count == 0) name.fail_decode("is truncated or damaged in its first scan's header");
  if (scans.count > kMaxJpegScans) {
    name.fail_decode("has more scans than the limit of ", kMaxJpegScans);
  }
  // No Huffman code is shorter than a bit, and every block has one for its mean. This bounds the
  // memory by the size of the file.
  const auto bytes = limits.allow_truncated ? std::ssize(file.bytes()) : scans.entropy_coded_bytes;
  if (!header.info.arithmetic && bytes * 8 < header.block_count()) {
    name.fail_decode("is truncated: ", bytes, " bytes cannot hold ", header.info.height,
                     " rows of ", header.info.width, " pixels");
  }
  return scans;
}

}  // namespace

JpegFile read_jpeg_file(const EncodedImage& file, const DecodeLimits& limits) {
  const JpegHeader header = read_decodable_header(file, limits);
  return {file.bytes(), file.name(), header, survey_decodable_scans(file, header, limits)};
}

std::unique_ptr<Decoder> open_jpeg(const EncodedImage& file, const DecodeLimits& limits,
                                   const Context& context) {
  JpegFile jpeg = read_jpeg_file(file, limits);
  std::optional<jpeg::Coding> coding = jpeg::read_coding(jpeg);
  if (!coding) return open_with_libjpeg(jpeg, limits, context);
  return std::make_unique<jpeg::FastDecoder>(std::move(jpeg), std::move(*coding), limits, context);
}

}  // namespace foveal::codec

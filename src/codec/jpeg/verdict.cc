#include "codec/jpeg/verdict.h"

#include <algorithm>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/header.h"
#include "codec/jpeg/libjpeg/decoder.h"
#include "codec/jpeg/markers.h"
#include "codec/jpeg/open.h"

namespace foveal::codec {
namespace {

// The one error that a progressive scan's data can cause.
bool may_overflow_dc(const jpeg::Coding& coding) {
  int most_bits = 0;
  for (const jpeg::Scan& scan : coding.scans) {
    for (const jpeg::Scan::Component& component : scan.components) {
      if (component.dc_code < 0) continue;
      for (const int bits : coding.codes[component.dc_code].symbols()) {
        most_bits = std::max(most_bits, bits);
      }
    }
  }
  const std::int64_t blocks = coding.frame.mcu_count() * coding.frame.luma_blocks();
  return blocks << most_bits >= std::int64_t{1} << 31;
}

bool is_certain(const JpegFile& file, const DecodeLimits& limits, const Context& context) {
  const JpegInfo& info = file.header.info;
  if (const auto coding = jpeg::read_coding(file)) {
    return !info.progressive() || !may_overflow_dc(*coding);
  }
  if (file.scans.count > 1 || info.progressive()) return false;
  // Starting a scan is what checks its tables.
  open_with_libjpeg(file, limits, context)->start({0, 0, 1, 1}, RowFormat::kGray, 1);
  return true;
}

}  // namespace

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
  // Builds of libjpeg differ on these, and its arithmetic decoder cannot wait for more data.
  if (info.arithmetic || info.process == JpegProcess::kLossless) {
    file.name().fail_decode("must be neither arithmetic-coded nor lossless");
  }
  return {image_header(info), scans.data_end + 2, is_certain(jpeg, limits, context)};
}

}  // namespace foveal::codec

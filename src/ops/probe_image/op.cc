#include <array>

#include "codec/decoder.h"
#include "codec/input_file.h"
#include "codec/jpeg/header.h"
#include "foveal/ops/probe_image.h"
#include "foveal/ops/probe_jpeg.h"
#include "foveal/registry.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"source"};
constexpr DType kDtypes[] = {DType::kUInt8};
constexpr Operator kProbeJpeg{.name = "probe_jpeg", .inputs = kInputs, .dtypes = kDtypes};
constexpr Operator kProbeImage{.name = "probe_image", .inputs = kInputs, .dtypes = kDtypes};

// One page holds all the headers of most files. Larger segments are skipped, not read.
constexpr std::size_t kWindowBytes = 4096;

template <class Info>
using Parser = Info (*)(codec::ByteCursor&, const codec::SourceName&);

JpegInfo parse_jpeg(codec::ByteCursor& cursor, const codec::SourceName& name) {
  return codec::read_jpeg_header(cursor, name).info;
}

ImageInfo parse_image(codec::ByteCursor& cursor, const codec::SourceName& name) {
  const codec::ImageHeader header = codec::read_image_header(cursor, name);
  return {header.format,    header.height,      header.width,      header.channels,
          header.precision, header.orientation, header.has_palette};
}

template <class Info>
Info probe_stream(Parser<Info> parse, ReadAt read, const codec::SourceName& name) {
  std::array<std::uint8_t, kWindowBytes> window;
  codec::ByteCursor cursor(read, window);
  return parse(cursor, name);
}

template <class Info>
Info probe(Parser<Info> parse, const Operator& op, const ImageSource& source) {
  const codec::SourceName name{op.name, kInputs[0], source.path()};
  if (!source.is_path()) {
    codec::ByteCursor cursor(source.bytes());
    return parse(cursor, name);
  }
  const codec::InputFile file(source.path(), name);
  const auto read = [&](std::int64_t offset, std::span<std::uint8_t> buffer) {
    return file.read_some(offset, buffer);
  };
  return probe_stream(parse, read, name);
}

}  // namespace

const Operator& probe_jpeg_operator() { return kProbeJpeg; }
const Operator& probe_image_operator() { return kProbeImage; }

JpegInfo probe_jpeg(const ImageSource& source) { return probe(parse_jpeg, kProbeJpeg, source); }
ImageInfo probe_image(const ImageSource& source) { return probe(parse_image, kProbeImage, source); }

JpegInfo probe_jpeg_stream(ReadAt read) {
  return probe_stream(parse_jpeg, read, {kProbeJpeg.name, kInputs[0], {}});
}

ImageInfo probe_image_stream(ReadAt read) {
  return probe_stream(parse_image, read, {kProbeImage.name, kInputs[0], {}});
}

}  // namespace foveal

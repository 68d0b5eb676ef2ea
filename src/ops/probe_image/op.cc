#include <array>

#include "codec/input_file.h"
#include "codec/jpeg/header.h"
#include "foveal/ops/probe_jpeg.h"
#include "foveal/registry.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"source"};
constexpr DType kDtypes[] = {DType::kUInt8};
constexpr Operator kProbeJpeg{.name = "probe_jpeg", .inputs = kInputs, .dtypes = kDtypes};

// One page holds all the headers of most files. Larger segments are skipped, not read.
constexpr std::size_t kWindowBytes = 4096;

JpegInfo probe_stream(ReadAt read, const codec::SourceName& name) {
  std::array<std::uint8_t, kWindowBytes> window;
  codec::ByteCursor cursor(read, window);
  return codec::read_jpeg_header(cursor, name).info;
}

}  // namespace

const Operator& probe_jpeg_operator() { return kProbeJpeg; }

JpegInfo probe_jpeg(const ImageSource& source) {
  const codec::SourceName name{kProbeJpeg.name, kInputs[0], source.path()};
  if (!source.is_path()) {
    codec::ByteCursor cursor(source.bytes());
    return codec::read_jpeg_header(cursor, name).info;
  }
  const codec::InputFile file(source.path(), name);
  const auto read = [&](std::int64_t offset, std::span<std::uint8_t> buffer) {
    return file.read_some(offset, buffer);
  };
  return probe_stream(read, name);
}

JpegInfo probe_jpeg_stream(ReadAt read) {
  return probe_stream(read, {kProbeJpeg.name, kInputs[0], {}});
}

}  // namespace foveal

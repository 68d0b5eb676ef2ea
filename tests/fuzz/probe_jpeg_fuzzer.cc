// The probe with its EXIF reader, on bytes in memory and on the same bytes as a stream.

#include <algorithm>
#include <variant>

#include "foveal/error.h"
#include "foveal/ops/probe_jpeg.h"
#include "require.h"

namespace foveal::test {
namespace {

template <class Probe>
std::variant<JpegInfo, std::string> outcome_of(const Probe& probe) {
  try {
    return probe();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDecode, "bad bytes are a decode error");
    return error.what();
  }
}

void probe_both_ways(std::span<const std::uint8_t> file) {
  const std::size_t piece = 1 + file.size() % 200;
  std::size_t read_so_far = 0;
  const auto read = [&](std::int64_t offset, std::span<std::uint8_t> buffer) {
    const std::size_t start = std::min(static_cast<std::size_t>(offset), file.size());
    require(start >= read_so_far, "a stream is read forwards");
    const std::size_t count = std::min({piece, buffer.size(), file.size() - start});
    std::ranges::copy(file.subspan(start, count), buffer.begin());
    read_so_far = start + count;
    return count;
  };
  const auto outcome = outcome_of([&] { return probe_jpeg(file); });
  require(outcome == outcome_of([&] { return probe_jpeg_stream(read); }),
          "memory and stream agree");
  if (const auto* info = std::get_if<JpegInfo>(&outcome)) {
    require(info->height > 0 && info->width > 0 && info->channels > 0, "no size is 0");
    require(info->orientation >= 1 && info->orientation <= 8, "the orientation is 1 to 8");
  }
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  foveal::test::probe_both_ways({data, size});
  return 0;
}

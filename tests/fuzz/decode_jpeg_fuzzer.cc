// The decoder, on the whole image and on a region. The options come from a hash of the input, so
// that the corpus is plain JPEG files.

#include <cstring>
#include <optional>
#include <random>
#include <string_view>

#include "foveal/error.h"
#include "foveal/ops/decode_jpeg.h"
#include "require.h"

namespace foveal::test {
namespace {

constexpr std::int64_t kMaxPixels = 1 << 16;

std::optional<Tensor> try_decode(const ImageSource& file, const DecodeJpegOptions& options) {
  try {
    return decode_jpeg(file, options);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDecode, "bad bytes are a decode error");
    return std::nullopt;
  }
}

bool is_crop(const Tensor& part, const Tensor& whole, const Region& region) {
  const Strides& strides = whole.byte_strides();
  const char* first = whole.data<char>() + region.top * strides[0] + region.left * strides[1];
  const std::int64_t row_bytes = part.byte_strides()[0];
  for (std::int64_t y = 0; y < region.height; ++y) {
    if (std::memcmp(part.data<char>() + y * row_bytes, first + y * strides[0], row_bytes) != 0) {
      return false;
    }
  }
  return true;
}

void decode_whole_and_part(std::span<const std::uint8_t> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  std::minstd_rand random(std::hash<std::string_view>()(text));
  const auto below = [&](std::int64_t limit) { return std::int64_t(random() >> 8) % limit; };

  bool is_damaged = false;
  DecodeJpegOptions options{.color = static_cast<Color>(below(3)),
                            .apply_orientation = below(4) != 0,
                            .allow_truncated = below(4) != 0,
                            .max_pixels = kMaxPixels,
                            .on_truncated = [&](const std::string&) { is_damaged = true; },
                            .strict = below(8) == 0};
  const std::optional<Tensor> whole = try_decode(file, options);
  if (!whole) return;
  require(whole->spec() == infer_decode_jpeg(probe_jpeg(file), options), "the probe has the size");

  Region region{.top = below(whole->size(0)), .left = below(whole->size(1))};
  region.height = 1 + below(whole->size(0) - region.top);
  region.width = 1 + below(whole->size(1) - region.left);
  options.region = region;
  const std::optional<Tensor> part = try_decode(file, options);
  require(part.has_value(), "a region decodes if the whole does");
  require(is_crop(*part, *whole, region),
          is_damaged ? "a damaged region is a crop" : "it is a crop");
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  foveal::test::decode_whole_and_part({data, size});
  return 0;
}

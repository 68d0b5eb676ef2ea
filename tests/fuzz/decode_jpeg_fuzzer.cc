// The decoder, on the whole image and on a region.

#include <cstring>
#include <optional>

#include "foveal/error.h"
#include "foveal/ops/decode_jpeg.h"
#include "hashed_choices.h"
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
  HashedChoices choices(file);
  bool is_damaged = false;
  DecodeJpegOptions options{.color = static_cast<Color>(choices.below(4)),
                            .apply_orientation = choices.below(4) != 0,
                            .allow_truncated = choices.below(4) != 0,
                            .max_pixels = kMaxPixels,
                            .on_truncated = [&](const std::string&) { is_damaged = true; },
                            .strict = choices.below(8) == 0};
  const std::optional<Tensor> whole = try_decode(file, options);
  if (!whole) return;
  require(whole->spec() == infer_decode_jpeg(probe_jpeg(file), options), "the probe has the size");

  const Region region = choices.region_within(whole->size(0), whole->size(1));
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

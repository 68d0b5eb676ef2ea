#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "codec/jpeg/fast_decoder.h"
#include "codec/jpeg/libjpeg/decoder.h"
#include "codec/jpeg/open.h"
#include "foveal/error.h"

namespace foveal::test {

enum class JpegDecoder { kChosen, kLibjpeg };

struct JpegRequest {
  codec::DecodeLimits limits;
  codec::RowFormat format = codec::RowFormat::kRgb;
  int downscale = 1;
  // It chooses a region, and how many rows are read at a time. 0 reads the whole image at once.
  unsigned seed = 0;
};

// All that a caller sees of a decode.
struct JpegOutcome {
  std::vector<std::uint8_t> pixels;
  // The error, or else the warnings.
  std::string messages;
  // Whether libjpeg-turbo had no part in it.
  bool is_our_own = false;

  bool operator==(const JpegOutcome& other) const {
    return pixels == other.pixels && messages == other.messages;
  }
};

inline JpegOutcome jpeg_outcome(std::span<const std::uint8_t> bytes, JpegDecoder which,
                                const JpegRequest& request = {}) try {
  std::minstd_rand random(request.seed);
  const auto below = [&](std::int64_t limit) { return std::int64_t(random() >> 8) % limit; };
  const Context context;
  const ImageSource source(bytes);
  const codec::EncodedImage file("test", "source", source, context);
  const auto decoder = which == JpegDecoder::kChosen
                           ? codec::open_jpeg(file, request.limits, context)
                           : codec::open_with_libjpeg(codec::read_jpeg_file(file, request.limits),
                                                      request.limits, context);
  const codec::ImageHeader& header = decoder->header();
  const int downscale = header.can_downscale ? request.downscale : 1;
  Region region{0, 0, divide_up(header.height, downscale), divide_up(header.width, downscale)};
  const auto trim = [&](std::int64_t& size) {
    const std::int64_t cut = request.seed != 0 && below(3) != 0 ? below(1 + below(size)) : 0;
    size -= cut;
    return cut;
  };
  region.top = trim(region.height);
  region.left = trim(region.width);
  trim(region.height);
  trim(region.width);

  decoder->start(region, request.format, downscale);
  const std::int64_t stride =
      region.width * header.row_channels(request.format) * size_of(header.dtype());
  JpegOutcome outcome{std::vector<std::uint8_t>(region.height * stride)};
  for (std::int64_t y = 0, count = 0; y < region.height; y += count) {
    count = region.height - y;
    trim(count);
    decoder->read_rows(&outcome.pixels[y * stride], stride, count);
  }
  const codec::Flaws flaws = decoder->finish();
  outcome.messages = flaws.truncated.value_or("") + flaws.suspect.value_or("");
  const auto* own = dynamic_cast<const codec::jpeg::FastDecoder*>(decoder.get());
  outcome.is_our_own = own != nullptr && !own->has_handed_over();
  return outcome;
} catch (const Error& error) {
  return {{}, error.what()};
}

// A request of any kind.
inline JpegRequest random_jpeg_request(std::minstd_rand& random) {
  const auto below = [&](unsigned limit) { return (random() >> 8) % limit; };
  return {.limits = {.allow_truncated = below(4) != 0,
                     .strict = below(8) == 0,
                     .allow_padding = below(2) == 0},
          .format = static_cast<codec::RowFormat>(below(5)),
          .downscale = below(3) == 0 ? 2 << below(3) : 1,
          .seed = below(4) == 0 ? 0 : static_cast<unsigned>(random())};
}

}  // namespace foveal::test

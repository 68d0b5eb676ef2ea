#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "codec/encoded_image.h"
#include "core/arithmetic.h"
#include "foveal/context.h"
#include "foveal/dtype.h"
#include "foveal/image.h"
#include "foveal/ops/probe_jpeg.h"

namespace foveal {

struct JpegLimits {
  std::int64_t max_pixels = kDefaultMaxPixels;
  bool allow_truncated = false;
  bool strict = false;
};

// uint8, or uint16 above 8 bits.
constexpr DType sample_dtype(const JpegInfo& info) {
  return info.precision > 8 ? DType::kUInt16 : DType::kUInt8;
}

// Decodes one region of a JPEG from the top down, and no more of the file than that takes:
//
//   const EncodedImage image("load_batch", "sources[3]", source, context);
//   JpegDecoder decoder(image, limits, context);
//   decoder.start(region, Color::kRgb);
//   decoder.read_rows(pixels, byte_stride, region.height);
//   if (const auto damage = decoder.finish()) warn(*damage);
//
// Any step may throw an Error that names the source. The decoder is then only fit to be destroyed.
class JpegDecoder {
 public:
  // libjpeg-turbo writes a row that is aligned to a vector with streaming stores, past the cache.
  // Rows that are about to be read again start this far into aligned memory, and this far apart.
  static constexpr std::int64_t kCachedRowOffset = 8;
  static constexpr std::int64_t cached_row_stride(std::int64_t row_bytes) {
    return round_up(row_bytes, 32);
  }

  // Reads the header, and refuses what cannot or may not be decoded before anything large is
  // allocated. `image` and `context` must outlive the decoder.
  JpegDecoder(const EncodedImage& image, const JpegLimits& limits, const Context& context);
  ~JpegDecoder();

  const JpegInfo& info() const;
  // Lossless files cannot be downscaled.
  bool can_downscale() const { return info().process != JpegProcess::kLossless; }

  // `region` is not empty and lies in the stored image, whose sizes are divide_up(size, downscale).
  // `downscale` is 1, 2, 4 or 8, and is done on the DCT's coefficients. Rows then hold
  // region.width * color_channels(color, info().channels) samples of sample_dtype(info()).
  void start(const Region& region, Color color, int downscale = 1);

  // Writes the region's next `count` rows.
  void read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count);

  // Call it after the last row that is wanted: a file that breaks off further down is refused too.
  // Returns the message of the error that allow_truncated has held back, if any.
  std::optional<std::string> finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal

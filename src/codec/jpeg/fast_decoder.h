#pragma once

#include <memory>
#include <optional>

#include "codec/decoder.h"
#include "codec/jpeg/coding.h"
#include "codec/jpeg/file.h"
#include "codec/jpeg/multiscan.h"
#include "codec/jpeg/pixel_rows.h"
#include "codec/jpeg/sequential.h"

namespace foveal::codec::jpeg {

// Our own decoder, with libjpeg-turbo's pixels. It judges no file: as soon as it meets anything
// irregular, it hands the remaining rows and the verdict over to libjpeg-turbo.
class FastDecoder final : public Decoder {
 public:
  // `coding` is the file's. The context, and what the file refers to, must outlive it.
  FastDecoder(JpegFile file, Coding coding, const DecodeLimits& limits, const Context& context);

  void start(const Region& region, RowFormat format, int downscale) override;
  void read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) override;
  Flaws finish() override;

  bool has_handed_over() const { return library_ != nullptr; }

 private:
  // Each row that it completes leaves `rest_`.
  void read_own_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count);
  void take_rows(std::int64_t count);
  void hand_over(const Region& region);
  Raster raster() const { return Raster(coding_.frame, downscale_); }

  JpegFile file_;
  Coding coding_;
  DecodeLimits limits_;
  const Context& context_;
  Poller poller_;

  RowFormat format_ = RowFormat::kRgb;
  int downscale_ = 1;
  // The rows that are still to be read.
  Region rest_;

  // For one sequential scan.
  std::optional<Tokenizer> tokenizer_;
  std::optional<McuReader> reader_;
  std::optional<SequentialSource> sequential_;
  // For several scans.
  std::optional<MultiscanSource> multiscan_;

  std::optional<PixelRows> pixels_;
  std::unique_ptr<Decoder> library_;
};

}  // namespace foveal::codec::jpeg

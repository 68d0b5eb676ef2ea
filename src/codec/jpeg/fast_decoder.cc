#include "codec/jpeg/fast_decoder.h"

#include "codec/jpeg/bands.h"
#include "codec/jpeg/libjpeg/decoder.h"

namespace foveal::codec::jpeg {
namespace {

image::PixelFormat pixel_format(int channels) {
  using enum image::PixelFormat;
  return channels == 1 ? kGray : channels == 3 ? kRgb : kRgbx;
}

}  // namespace

FastDecoder::FastDecoder(JpegFile file, Coding coding, const DecodeLimits& limits,
                         const Context& context)
    : Decoder(image_header(file.header.info)),
      file_(std::move(file)),
      coding_(std::move(coding)),
      limits_(limits),
      context_(context),
      poller_(file_.name.op, context) {}

void FastDecoder::start(const Region& region, RowFormat format, int downscale) {
  format_ = format;
  rest_ = region;
  downscale_ = downscale;
  if (raster().is_too_narrow()) return hand_over(region);
  if (coding_.scans.size() > 1) {
    multiscan_.emplace(coding_, raster().window_around(region), file_.name.op, context_);
  } else {
    reader_.emplace(coding_, tokenizer_.emplace(coding_, file_.name.op, context_));
  }
}

void FastDecoder::read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) {
  const std::int64_t first = rest_.top;
  if (!library_ && count > 0) {
    try {
      return read_own_rows(rows, byte_stride, count);
    } catch (const Irregular&) {
      hand_over(rest_);
    }
  }
  const std::int64_t done = rest_.top - first;
  if (library_) library_->read_rows(rows + done * byte_stride, byte_stride, count - done);
}

void FastDecoder::read_own_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) {
  const image::PixelFormat format = pixel_format(header().row_channels(format_));
  if (!pixels_ && multiscan_) {
    pixels_.emplace(coding_, raster(), *multiscan_, rest_, format, context_);
  }
  if (!pixels_) {
    const Region wanted{rest_.top, rest_.left, count, rest_.width};
    if (downscale_ == 1 && deserves_threads(coding_.frame, wanted, context_)) {
      decode_in_bands(coding_, *reader_, wanted, format, rows, byte_stride, file_.name.op,
                      context_);
      return take_rows(count);
    }
    sequential_.emplace(*reader_, raster().window_around(rest_), context_);
    pixels_.emplace(coding_, raster(), *sequential_, rest_, format, context_);
  }
  for (std::int64_t y = 0; y < count; ++y) {
    poller_.before_work(0.5 * static_cast<double>(rest_.width));
    pixels_->write_next(rows + y * byte_stride);
    take_rows(1);
  }
}

void FastDecoder::take_rows(std::int64_t count) {
  rest_.top += count;
  rest_.height -= count;
}

Flaws FastDecoder::finish() {
  if (library_) return library_->finish();
  Remainder remainder = Remainder::kOther;
  try {
    remainder = multiscan_ ? multiscan_->finish() : reader_->finish();
  } catch (const Irregular&) {
    remainder = Remainder::kOther;
  }
  const bool allows_zeros = !limits_.strict || limits_.allow_padding;
  if (remainder == Remainder::kNothing || (remainder == Remainder::kZeros && allows_zeros))
    return {};
  hand_over({0, 0, 1, 1});
  return library_->finish();
}

void FastDecoder::hand_over(const Region& region) {
  library_ = open_with_libjpeg(file_, limits_, context_);
  library_->start(region, format_, downscale_);
}

}  // namespace foveal::codec::jpeg

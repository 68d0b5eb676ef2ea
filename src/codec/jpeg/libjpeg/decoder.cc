#include "codec/jpeg/libjpeg/decoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/jpeg/libjpeg/session.h"
#include "codec/jpeg/markers.h"
#include "core/scratch.h"
#include "image/color.h"

namespace foveal::codec {
namespace {

using image::PixelFormat;

PixelFormat output_format(RowFormat format, int channels) {
  switch (channels) {
    case 1:
      return PixelFormat::kGray;
    case 3:
      return PixelFormat::kRgb;
    default:
      return format == RowFormat::kUnchanged ? PixelFormat::kCmyk : PixelFormat::kRgbx;
  }
}

// What to ask of libjpeg. Its own grey is the stored luma, which is not Pillow's grey.
PixelFormat library_format(int channels, PixelFormat output) {
  if (channels == 1) return PixelFormat::kGray;
  if (channels == 4) return PixelFormat::kInvertedCmyk;
  return output == PixelFormat::kRgb ? PixelFormat::kRgb : PixelFormat::kRgbx;
}

J_COLOR_SPACE library_color_space(PixelFormat format) {
  switch (format) {
    case PixelFormat::kGray:
      return JCS_GRAYSCALE;
    case PixelFormat::kRgb:
      return JCS_RGB;
    case PixelFormat::kRgbx:
      return JCS_EXT_RGBX;
    default:
      return JCS_CMYK;
  }
}

// libjpeg-turbo 3 has one set of functions for each type of sample.
void read_scanline(j_decompress_ptr decompressor, std::uint8_t* row) {
#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
  if (decompressor->data_precision > 12) {
    auto* samples = reinterpret_cast<J16SAMPROW>(row);
    jpeg16_read_scanlines(decompressor, &samples, 1);
    return;
  }
  if (decompressor->data_precision > 8) {
    auto* samples = reinterpret_cast<J12SAMPROW>(row);
    jpeg12_read_scanlines(decompressor, &samples, 1);
    return;
  }
#endif
  jpeg_read_scanlines(decompressor, &row, 1);
}

// Noise that has overwritten the end marker has usually begun in the data before it.
bool ends_in_noise(const JpegFile& file) {
  if (file.scans.has_end_marker || file.scans.data_end + 1 >= std::ssize(file.bytes)) return false;
  const std::uint8_t code = file.bytes[file.scans.data_end + 1];
  const bool is_ordinary = (code >= marker::kStartOfImage && code <= marker::kRestartInterval) ||
                           code == marker::kHuffmanTables || code == marker::kArithmeticTables ||
                           marker::is_application(code) || code == marker::kComment;
  return !is_ordinary;
}

class LibjpegDecoder final : public Decoder {
 public:
  LibjpegDecoder(const JpegFile& file, const DecodeLimits& limits, const Context& context)
      : Decoder(image_header(file.header.info)),
        context_(context),
        file_(file),
        session_(bytes_for_library(), file_, limits, context) {
    const SourceName& name = file_.name;
    if (!file_.scans.are_complete)
      session_.log().damage("is truncated: some of its scans are missing");
    if (file_.header.deferred_height_offset) {
      session_.log().irregularity("a DNL segment gives its height");
    }
    session_.read_header();
    // Every buffer is sized by our header, and the bytes could have changed since it was read.
    if (session_->image_height != info().height || session_->image_width != info().width ||
        session_->num_components != info().channels ||
        session_->data_precision != info().precision) {
      name.fail_decode("is damaged: it has conflicting frame headers");
    }
    if (limits.strict && !file_.scans.has_end_marker) {
      name.fail_decode("is irregular or truncated: it has no end marker");
    }
    if (info().arithmetic && !file_.scans.has_end_marker) {
      session_.log().suspicion(
          "it has no end marker, and arithmetic-coded data does not show a cut");
    }
    if (ends_in_noise(file_)) {
      session_.log().suspicion("a meaningless marker stands in the place of its end marker");
    }
  }

  void start(const Region& region, RowFormat format, int downscale) override {
    width_ = region.width;
    output_format_ = output_format(format, header().row_channels(format));
    library_format_ = library_format(info().channels, output_format_);
    session_->out_color_space = library_color_space(library_format_);
    session_->scale_num = 1;
    session_->scale_denom = downscale;
    // libjpeg-turbo before 3.0.2 takes a lossless file without an Adobe segment for YCbCr.
    if (info().color_space == JpegColorSpace::kRgb) session_->jpeg_color_space = JCS_RGB;
    // A file of several scans is decoded to coefficients here.
    session_.run([](j_decompress_ptr decompressor) { jpeg_start_decompress(decompressor); });

    const std::int64_t first_column = can_skip() && can_crop(downscale) ? crop_around(region) : 0;
    left_margin_bytes_ = bytes_of(region.left - first_column, library_format_);
    row_memory_ = {context_, kCachedRowOffset + bytes_of(session_->output_width, library_format_)};
    library_row_ = row_memory_.data() + kCachedRowOffset;
    skip_to_row(region.top);
  }

  void read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) override {
    for (std::int64_t y = 0; y < count; ++y) read_row(rows + y * byte_stride);
  }

  Flaws finish() override {
    if (!session_.log().has_damage() && !session_.has_read_all_scans()) {
      // libjpeg can lose its place if it skips from inside a row of blocks, and skips to the very
      // end without decoding anything.
      const std::int64_t rows = session_->output_height;
      const std::int64_t block_rows = DCTSIZE * session_->max_v_samp_factor / session_->scale_denom;
      discard_rows_before(std::min(round_up(session_->output_scanline, block_rows), rows));
      skip_to_row(rows - 1);
      discard_rows_before(rows);
      if (!session_.log().has_damage()) session_.finish_scan();
    }
    return session_.log().flaws();
  }

 private:
  const JpegInfo& info() const { return file_.header.info; }

  void read_row(std::uint8_t* row) {
    if (library_format_ == output_format_ && session_->output_width == width_) {
      return decode_row(row);
    }
    decode_row(library_row_);
    convert_row(library_row_ + left_margin_bytes_, library_format_, row, output_format_, width_,
                info().precision);
  }

  // libjpeg knows nothing of DNL segments, so it gets a copy with the height filled in.
  std::span<const std::uint8_t> bytes_for_library() {
    const auto bytes = file_.bytes.first(file_.scans.usable_bytes);
    const auto offset = file_.header.deferred_height_offset;
    if (!offset) return bytes;
    patched_bytes_ = {context_, std::ssize(bytes)};
    std::copy(bytes.begin(), bytes.end(), patched_bytes_.begin());
    patched_bytes_[*offset] = static_cast<std::uint8_t>(info().height >> 8);
    patched_bytes_[*offset + 1] = static_cast<std::uint8_t>(info().height);
    return patched_bytes_.span();
  }

  // Where coefficients are missing, libjpeg guesses them from the blocks around, up to a crop's
  // edge.
  bool can_skip() const {
    return info().precision == 8 && info().process != JpegProcess::kLossless &&
           !(info().progressive() && session_.log().has_damage());
  }

  // Before 3.0, libjpeg-turbo upsamples only part of a cropped row if it is downscaled and a
  // sampling factor is 4, and leaves the rest uninitialised.
  bool can_crop(int downscale) {
    return downscale == 1 || std::max(session_->max_h_samp_factor, session_->max_v_samp_factor) < 4;
  }

  // Narrows libjpeg's rows, and returns the column at which they now start. Upsampling blends each
  // chroma sample with its neighbours and changes its method below three of them, hence the margin.
  std::int64_t crop_around(const Region& region) {
    const std::int64_t sample = session_->max_h_samp_factor;
    const std::int64_t reach = sample > 1 ? sample : 0;
    const std::int64_t right = std::min<std::int64_t>(
        std::max(region.left + region.width + reach, 3 * sample), session_->output_width);
    auto left = static_cast<JDIMENSION>(
        std::max<std::int64_t>(std::min(region.left - reach, right - 3 * sample), 0));
    auto width = static_cast<JDIMENSION>(right - left);
    session_.run(
        [&](j_decompress_ptr decompressor) { jpeg_crop_scanline(decompressor, &left, &width); });
    return left;
  }

  std::int64_t bytes_of(std::int64_t pixels, PixelFormat format) const {
    return pixels * samples_per_pixel(format) * size_of(header().dtype());
  }

  void decode_row(std::uint8_t* row) {
    session_.run([row](j_decompress_ptr decompressor) { read_scanline(decompressor, row); });
  }

  // Where it can, libjpeg then decodes only the entropy coding.
  void skip_to_row(std::int64_t row) {
    const std::int64_t count = row - session_->output_scanline;
    if (count > 0 && can_skip()) {
      session_.run([&](j_decompress_ptr decompressor) {
        jpeg_skip_scanlines(decompressor, static_cast<JDIMENSION>(count));
      });
    }
    discard_rows_before(row);
  }

  void discard_rows_before(std::int64_t row) {
    for (std::int64_t y = session_->output_scanline; y < row; ++y) decode_row(library_row_);
  }

  const Context& context_;
  JpegFile file_;
  Scratch<std::uint8_t> patched_bytes_;
  LibjpegSession session_;

  std::int64_t width_ = 0;
  PixelFormat library_format_ = PixelFormat::kRgb;
  PixelFormat output_format_ = PixelFormat::kRgb;
  Scratch<std::uint8_t> row_memory_;
  std::uint8_t* library_row_ = nullptr;
  std::int64_t left_margin_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_with_libjpeg(const JpegFile& file, const DecodeLimits& limits,
                                           const Context& context) {
  return std::make_unique<LibjpegDecoder>(file, limits, context);
}

}  // namespace foveal::codec

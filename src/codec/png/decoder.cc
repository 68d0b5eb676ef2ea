#include "codec/png/decoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "codec/flaw_log.h"
#include "codec/png/header.h"
#include "codec/png/image_data.h"
#include "codec/png/passes.h"
#include "codec/png/pixels.h"
#include "codec/png/survey.h"
#include "codec/png/unfilter.h"
#include "core/parallel.h"

namespace foveal::codec {
namespace {

// Deflate's longest match is 258 bytes, and takes at least two bits.
constexpr std::int64_t kMaxCompressionRatio = 1032;

template <int kBytes>
void spread(const std::uint8_t* pixels, std::int64_t count, std::int64_t step, std::uint8_t* to) {
  for (std::int64_t x = 0; x < count; ++x)
    std::memcpy(to + x * step * kBytes, pixels + x * kBytes, kBytes);
}

// By the bytes of a pixel.
constexpr std::array kSpreaders = {spread<1>, spread<2>, spread<3>, spread<4>,
                                   spread<5>, spread<6>, spread<7>, spread<8>};

// All of the data is inflated and checked in start(). Filters are undone only down to the region's
// last row and up to its last column.
class PngDecoder final : public Decoder {
 public:
  PngDecoder(const PngHeader& png, PngStream stream, FlawLog log, const SourceName& name,
             const Context& context)
      : Decoder(png.image),
        context_(context),
        poller_(name.op, context),
        png_(png),
        passes_(png_passes(png)),
        pixel_bytes_(std::max(png.pixel_bits() / 8, 1)),
        log_(std::move(log)),
        stream_(std::move(stream)) {
    // This bounds the memory by the size of the file.
    if (passes_.back().end() / kMaxCompressionRatio > std::ssize(stream_.bytes)) {
      name.fail_decode("is truncated: ", stream_.bytes.size(), " bytes cannot hold ",
                       header().height, " rows of ", header().width, " pixels");
    }
  }

  void start(const Region& region, RowFormat format, int /*downscale*/) override {
    region_ = region;
    filtered_ = inflate_png_rows(std::exchange(stream_, {}).bytes, passes_, log_, context_);
    convert_.emplace(png_, format, region.width, context_);
    if (header().precision < 8) unpacked_ = {context_, region.width};
    if (png_.is_interlaced) return deinterlace();
    rows_.emplace(unfilter(passes_[0], region));
  }

  void read_rows(std::uint8_t* rows, std::int64_t byte_stride, std::int64_t count) override {
    for (std::int64_t y = 0; y < count; ++y, ++rows_read_) {
      (*convert_)(rows_ ? next_row(*rows_, region_) : deinterlaced_row(rows_read_),
                  rows + y * byte_stride);
    }
  }

  Flaws finish() override { return log_.flaws(); }

 private:
  // Ready to give the rows of `part`, which is in the pass's own pixels.
  Unfilter unfilter(const PngPass& pass, const Region& part) {
    Unfilter rows(filtered_.data() + pass.offset, pass.stride, part.top + part.height,
                  png_.row_bytes(part.left + part.width), pixel_bytes_, context_);
    for (std::int64_t y = 0; y < part.top; ++y) next_row(rows, {0, 0, 1, 0});
    return rows;
  }

  // The pixels of `part`, with at least a byte for each sample.
  const std::uint8_t* next_row(Unfilter& rows, const Region& part) {
    poller_.before_work(static_cast<double>((region_.left + region_.width) * pixel_bytes_));
    const std::uint8_t* const row = rows.next();
    if (header().precision >= 8) return row + part.left * pixel_bytes_;
    unpack_samples(row, header().precision, part.left, part.width, unpacked_.data());
    return unpacked_.data();
  }

  void deinterlace() {
    deinterlaced_ = {context_, region_.height * region_.width * pixel_bytes_};
    for (const PngPass& pass : passes_) {
      const auto rows_above = [&](std::int64_t y) {
        return divide_up(std::max<std::int64_t>(y - pass.top, 0), pass.row_step);
      };
      const auto columns_before = [&](std::int64_t x) {
        return divide_up(std::max<std::int64_t>(x - pass.left, 0), pass.column_step);
      };
      Region part{rows_above(region_.top), columns_before(region_.left)};
      part.height = rows_above(region_.top + region_.height) - part.top;
      part.width = columns_before(region_.left + region_.width) - part.left;
      if (part.height == 0 || part.width == 0) continue;

      Unfilter rows = unfilter(pass, part);
      const std::int64_t left = pass.left + part.left * pass.column_step - region_.left;
      for (std::int64_t y = part.top; y < part.top + part.height; ++y) {
        std::uint8_t* const row = deinterlaced_row(pass.top + y * pass.row_step - region_.top);
        kSpreaders[pixel_bytes_ - 1](next_row(rows, part), part.width, pass.column_step,
                                     row + left * pixel_bytes_);
      }
    }
    filtered_ = {};
  }

  std::uint8_t* deinterlaced_row(std::int64_t y) const {
    return deinterlaced_.data() + y * region_.width * pixel_bytes_;
  }

  const Context& context_;
  Poller poller_;
  PngHeader png_;
  std::vector<PngPass> passes_;
  int pixel_bytes_;
  FlawLog log_;
  PngStream stream_;

  Region region_;
  std::int64_t rows_read_ = 0;
  Scratch<std::uint8_t> filtered_;
  Scratch<std::uint8_t> unpacked_;
  Scratch<std::uint8_t> deinterlaced_;
  std::optional<Unfilter> rows_;  // Unless the file is interlaced.
  std::optional<PngRowConverter> convert_;
};

}  // namespace

std::unique_ptr<Decoder> open_png(const EncodedImage& file, const DecodeLimits& limits,
                                  const Context& context) {
  const SourceName& name = file.name();
  ByteCursor cursor(file.bytes());
  const PngHeader header = read_png_header(cursor, name);
  check_pixel_count(header.image, limits, name);
  FlawLog log(name, limits);
  const PngDataChunks chunks = survey_png_chunks(file.bytes(), header.image, log);
  if (chunks.count == 0) name.fail_decode("is truncated: it ends before its image data");
  if (header.image.has_palette && !header.has_palette_chunk)
    name.fail_decode("is damaged: it has no palette");
  return std::make_unique<PngDecoder>(header, join_png_data(file.bytes(), chunks, context),
                                      std::move(log), name, context);
}

std::unique_ptr<Decoder> open_png_stream(const PngHeader& header,
                                         std::span<const std::uint8_t> stream,
                                         const SourceName& name, const DecodeLimits& limits,
                                         const Context& context) {
  check_pixel_count(header.image, limits, name);
  return std::make_unique<PngDecoder>(header, PngStream{stream}, FlawLog(name, limits), name,
                                      context);
}

}  // namespace foveal::codec

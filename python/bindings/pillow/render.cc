#include "pillow/render.h"

#include <algorithm>
#include <memory>

#include "codec/decoder.h"
#include "codec/decoder_rows.h"
#include "foveal/function_ref.h"
#include "image/repack.h"
#include "resample/resampler.h"

namespace foveal::python {
namespace {

constexpr std::string_view kName = "Image.load";
constexpr std::int64_t kStrip = resample::kStripRows<std::uint8_t>;

using Rows = image::RowStream<std::uint8_t>;
// Takes row y of the result, whose pixels have `step` bytes.
using Sink = FunctionRef<void(std::int64_t y, const std::uint8_t* pixels, int step)>;

// A region of a Pillow image. RGB loses its spare byte, which would cost a resize a third more.
class PillowRows final : public Rows {
 public:
  PillowRows(const PillowMemory& image, const Region& region, const Context& context)
      : Rows(context, region.width * image.bands, kStrip), image_(image), region_(region) {}

  const std::uint8_t* stored_row(std::int64_t y) const {
    return image_.rows[region_.top + y] + region_.left * image_.pixel_bytes;
  }

  void write(std::int64_t first, std::int64_t count, std::uint8_t* rows,
             std::int64_t stride) override {
    for (std::int64_t y = 0; y < count; ++y) {
      image::repack(stored_row(first + y), image_.pixel_bytes, rows + y * stride, image_.bands,
                    region_.width);
    }
  }

 private:
  void locate(std::int64_t first, std::int64_t count, const std::uint8_t** addresses) override {
    if (image_.bands != image_.pixel_bytes) return Rows::locate(first, count, addresses);
    for (std::int64_t y = 0; y < count; ++y) addresses[y] = stored_row(first + y);
  }

  PillowMemory image_;
  Region region_;
};

class FileDecoder {
 public:
  FileDecoder(std::span<const std::uint8_t> bytes, const Context& context)
      : source_(bytes),
        file_(kName, "the file", source_, context),
        decoder_(codec::open_decoder(file_, {.max_pixels = kNoLimit}, context)) {}

  codec::Decoder& operator*() const { return *decoder_; }
  codec::Decoder* operator->() const { return decoder_.get(); }

 private:
  static constexpr std::int64_t kNoLimit = std::int64_t{1} << 62;  // Pillow has applied its own.

  ImageSource source_;
  codec::EncodedImage file_;
  std::unique_ptr<codec::Decoder> decoder_;
};

void check_source(const Recipe& recipe, const Region& region, std::int64_t height,
                  std::int64_t width, int channels) {
  if (region.top < 0 || region.left < 0 || region.top + region.height > height ||
      region.left + region.width > width || (channels != 1 && channels != recipe.bands)) {
    throw Error(ErrorCode::kInvalidArgument, "Image.load: the recipe must fit its source");
  }
}

void start(codec::Decoder& decoder, const Recipe& recipe, const Region& region,
           codec::RowFormat format) {
  const codec::ImageHeader& header = decoder.header();
  const int downscale = recipe.downscale;
  const bool is_known = header.dtype() == DType::kUInt8 && (downscale == 1 || header.can_downscale);
  check_source(recipe, region, divide_up(header.height, downscale),
               divide_up(header.width, downscale), is_known ? header.channels : 0);
  decoder.start(region, format, downscale);
}

// Mirrors what the taps read. Integer sums are the same in any order.
void flip_inputs(resample::ExactTaps& taps) {
  double* weights = taps.weights.data();
  for (resample::TapSpan& span : taps.spans) {
    span.first = taps.inputs - span.end();
    std::reverse(weights, weights + span.count);
    weights += taps.stride;
  }
}

// One axis from the source's pixels to the result's, both in rising order.
struct AxisPlan {
  AxisPlan(ResizeMode filter, const ResizedAxis& axis, const Crop& crop)
      : taps(resample::pillow_taps(filter,
                                   {axis.input.size, axis.size, axis.begin, axis.end - axis.begin},
                                   {crop.start, crop.size})),
        is_flipped(crop.is_flipped != axis.input.is_flipped) {
    if (axis.input.is_flipped) {
      flip_inputs(taps);
      resample::mirror(taps);
    }
    used = resample::drop_unused_ends(taps);
    used.first += axis.input.start;
  }

  resample::ExactTaps taps;
  bool is_flipped;  // Whether the outputs are still to be reversed.
  resample::TapSpan used;
};

ResizedAxis unresized(const Crop& crop) {
  const std::int64_t size = crop.start + crop.size;
  return {{0, size, false}, 0, static_cast<float>(size), size};
}

// Calls read(rows, channels) with a region of the recipe's source.
void with_source(const Recipe& recipe, const Region& region, const Context& context,
                 FunctionRef<void(Rows&, int)> read) {
  if (const auto* image = std::get_if<PillowMemory>(&recipe.source)) {
    check_source(recipe, region, image->height, image->width, image->bands);
    PillowRows rows(*image, region, context);
    return read(rows, image->bands);
  }
  const FileDecoder decoder(std::get<0>(recipe.source), context);
  start(*decoder, recipe, region, codec::RowFormat::kUnchanged);
  const int channels = decoder->header().channels;
  codec::DecoderRows rows(kName, *decoder, region.width * channels, kStrip, context);
  read(rows, channels);
  decoder->finish();
}

void drain(Rows& rows, std::int64_t height, int channels, bool is_flipped, Sink sink) {
  rows.restart(0, height);
  rows.keep(1);
  for (std::int64_t y = 0; y < height; ++y) {
    sink(is_flipped ? height - 1 - y : y, *rows.view(y, 1), channels);
  }
}

void resample_into(const Recipe& recipe, Sink sink, const Context& context) {
  const Resize resize = recipe.resize.value_or(
      Resize{ResizeMode::kNearest, false, unresized(recipe.x), unresized(recipe.y)});
  const AxisPlan y(resize.filter, resize.y, recipe.y);
  AxisPlan x(resize.filter, resize.x, recipe.x);
  if (x.is_flipped) resample::mirror(x.taps);
  // Picking pixels rounds nothing, so it may take the cheaper order.
  const bool vertical_first = resize.filter == ResizeMode::kNearest
                                  ? y.taps.outputs() < y.taps.inputs
                                  : resize.vertical_first;
  const Region region{y.used.first, x.used.first, y.used.count, x.used.count};
  with_source(recipe, region, context, [&](Rows& source, int channels) {
    const resample::Resampling<std::uint8_t> resampling(
        y.taps, x.taps, {.channels = channels, .vertical_first = vertical_first});
    const resample::Resampler<std::uint8_t> resampler(resampling, source, context);
    drain(resampler.output(), recipe.y.size, channels, y.is_flipped, sink);
  });
}

Region region_of(const Recipe& recipe) {
  return {recipe.y.start, recipe.x.start, recipe.y.size, recipe.x.size};
}

void render(const Recipe& recipe, Sink sink, const Context& context) {
  if (recipe.resize || recipe.x.is_flipped) return resample_into(recipe, sink, context);
  const Region region = region_of(recipe);
  if (const auto* image = std::get_if<PillowMemory>(&recipe.source)) {
    check_source(recipe, region, image->height, image->width, image->bands);
    const PillowRows rows(*image, region, context);
    for (std::int64_t y = 0; y < region.height; ++y) {
      sink(recipe.y.is_flipped ? region.height - 1 - y : y, rows.stored_row(y), image->pixel_bytes);
    }
    return;
  }
  with_source(recipe, region, context, [&](Rows& source, int channels) {
    drain(source, region.height, channels, recipe.y.is_flipped, sink);
  });
}

// Whether the decoder can write the result by itself.
bool is_plain_decode(const Recipe& recipe) {
  return recipe.source.index() == 0 && !recipe.resize && !recipe.x.is_flipped &&
         !recipe.y.is_flipped;
}

}  // namespace

void render_image(const Recipe& recipe, const PillowMemory& image, const Context& context) {
  if (image.height != recipe.y.size || image.width != recipe.x.size ||
      image.bands != recipe.bands) {
    throw Error(ErrorCode::kInvalidArgument, "Image.load: the recipe must fit its result");
  }
  if (!is_plain_decode(recipe) || recipe.spare != 255) {
    const auto write = [&](std::int64_t y, const std::uint8_t* pixels, int step) {
      image::repack(pixels, step, image.rows[y], image.pixel_bytes, image.width, recipe.spare);
    };
    return render(recipe, write, context);
  }
  const FileDecoder decoder(std::get<0>(recipe.source), context);
  start(*decoder, recipe, region_of(recipe),
        image.bands == 1 ? codec::RowFormat::kGray : codec::RowFormat::kRgbx);
  for (std::int64_t y = 0, count = 0; y < image.height; y += count) {
    count = image.evenly_spaced_rows(y);
    decoder->read_rows(image.rows[y], image.stride_at(y), count);
  }
  decoder->finish();
}

void render_bytes(const Recipe& recipe, std::uint8_t* samples, const Context& context) {
  const std::int64_t width = recipe.x.size;
  if (!is_plain_decode(recipe)) {
    const auto write = [&](std::int64_t y, const std::uint8_t* pixels, int step) {
      image::repack(pixels, step, samples + y * width * recipe.bands, recipe.bands, width);
    };
    return render(recipe, write, context);
  }
  const FileDecoder decoder(std::get<0>(recipe.source), context);
  start(*decoder, recipe, region_of(recipe),
        recipe.bands == 1 ? codec::RowFormat::kGray : codec::RowFormat::kRgb);
  decoder->read_rows(samples, width * recipe.bands, recipe.y.size);
  decoder->finish();
}

void render_planes(const Recipe& recipe, float* planes, const Context& context) {
  const std::int64_t width = recipe.x.size;
  const auto write = [&](std::int64_t y, const std::uint8_t* pixels, int step) {
    image::unit_planes(pixels, step, planes + y * width, recipe.y.size * width, recipe.bands,
                       width);
  };
  render(recipe, write, context);
}

}  // namespace foveal::python

#include "ops/load_batch/files.h"

#include "codec/decoder.h"
#include "codec/decoder_rows.h"
#include "codec/formats.h"
#include "core/parallel.h"
#include "foveal/ops/probe_image.h"
#include "image/orientation.h"
#include "ops/load_batch/geometry.h"
#include "ops/load_batch/slot.h"
#include "resample/blend.h"

namespace foveal::ops {
namespace {

// The most that the decoder may reduce an image. The DCT's own filter is poor, so twice the
// resolution that is needed is left for the real one.
int downscale_for(const ImageGeometry& geometry) {
  constexpr std::int64_t kOversampling = 2;
  const std::int64_t ratio = std::min(geometry.y.crop_size / geometry.y.resized_size,
                                      geometry.x.crop_size / geometry.x.resized_size);
  int downscale = 8;
  while (downscale > 1 && downscale * kOversampling > ratio) downscale /= 2;
  return downscale;
}

// A reduced image ends in a partial pixel, which comes first once the axis is reversed.
AxisReduction reduction_of(std::int64_t size, int downscale, bool is_reversed) {
  const auto excess = static_cast<double>(round_up(size, downscale) - size);
  return {downscale, is_reversed ? excess / downscale : 0};
}

LoadedFile decode_into_slot(const codec::EncodedImage& file, std::int64_t index,
                            const LoadBatchOptions& options, BatchTarget target,
                            const Context& context) {
  const auto decoder = codec::open_decoder(
      file, {options.max_pixels, options.allow_truncated, options.strict}, context);
  const codec::ImageHeader& header = decoder->header();
  const codec::RowFormat format = codec::row_format(options.color);
  if (header.row_dtype(format) != DType::kUInt8) {
    file.name().fail_decode("is a ", header.precision, "-bit ", header.format,
                            ", and only 8-bit images can be batched",
                            header.converts_to_8_bits ? " unchanged" : "");
  }
  check_channels(header.channels, options.color, target, file.name());
  // As Pillow resizes its modes P and 1.
  if (options.color == Color::kUnchanged && (header.has_palette || header.precision == 1)) {
    target.interpolation = ResizeMode::kNearest;
  }
  const auto orientation =
      image::Orientation::from_exif(options.apply_orientation ? header.orientation : 1);
  const bool transposes = orientation.transposes;
  const ImageGeometry geometry =
      plan_geometry(options, index, transposes ? header.width : header.height,
                    transposes ? header.height : header.width, file.name());

  // These filters have hard edges, which a reduced pixel would straddle.
  const bool is_smooth =
      target.interpolation != ResizeMode::kNearest && target.interpolation != ResizeMode::kBox;
  const bool reduces = options.fast && header.can_downscale && is_smooth;
  const int downscale = reduces ? downscale_for(geometry) : 1;
  const AxisReduction rows = reduction_of(header.height, downscale, orientation.reverses_rows);
  const AxisReduction columns = reduction_of(header.width, downscale, orientation.reverses_columns);
  const WindowTaps taps(geometry, target.interpolation, transposes ? columns : rows,
                        transposes ? rows : columns);
  const Region stored = orientation.to_stored(taps.region, divide_up(header.height, downscale),
                                              divide_up(header.width, downscale));
  decoder->start(stored, format, downscale);

  const int channels = target.format.channels;
  codec::DecoderRows source(kLoadBatchName, *decoder, stored.width * channels,
                            resample::kStripRows<std::uint8_t>, context);
  if (orientation.is_upright()) {
    fill_slot(target, index, geometry, taps, source, context);
  } else {
    const Tensor pixels =
        scratch_tensor(context, {stored.height, stored.width, channels}, DType::kUInt8);
    source.write(0, stored.height, pixels.data<std::uint8_t>(), source.row_length());
    fill_slot(target, index, geometry, taps, orientation.orient(pixels), context);
  }
  return {geometry, decoder->finish()};
}

}  // namespace

std::string source_argument(std::int64_t index) { return "sources[" + std::to_string(index) + "]"; }

TensorView checked_frame(const TensorView& frame, Color color, const codec::SourceName& name) {
  if (frame.dtype() != DType::kUInt8) {
    name.fail(ErrorCode::kUnsupportedType, "must be uint8, got ", frame.dtype());
  }
  const bool has_channels =
      frame.rank() == 3 && frame.size(2) <= 4 && (frame.size(2) != 2 || color == Color::kUnchanged);
  if (frame.empty() || (frame.rank() != 2 && !has_channels)) {
    name.fail(ErrorCode::kInvalidArgument,
              "must have shape [H, W], or [H, W, C] with 1, 3 or 4 channels, and at least one ",
              "pixel, got ", frame.shape());
  }
  if (has_channels) return frame;
  const Strides& strides = frame.byte_strides();
  return {frame.data(),
          frame.dtype(),
          {frame.size(0), frame.size(1), 1},
          Strides{strides[0], strides[1], 1},
          frame.device()};
}

void check_channels(std::int64_t channels, Color color, const BatchTarget& target,
                    const codec::SourceName& name) {
  if (color == Color::kUnchanged && channels != target.format.channels) {
    name.fail(ErrorCode::kInvalidArgument,
              "must have as many channels as the first image for color 'unchanged', which is ",
              target.format.channels, ", got ", channels);
  }
}

std::optional<std::int64_t> probe_channels(const BatchSource& source, std::int64_t index,
                                           const LoadBatchOptions& options) {
  const codec::SourceName name{kLoadBatchName, "a source", {}};
  try {
    const auto* const file = std::get_if<ImageSource>(&source);
    if (file == nullptr)
      return checked_frame(std::get<TensorView>(source), options.color, name).size(2);
    if (!options.decode_other || codec::has_decoder(detect_format(*file)))
      return probe_image(*file).channels;
    return checked_frame(options.decode_other(index), options.color, name).size(2);
  } catch (const Error& error) {
    if (!is_fault_of_source(error)) throw;
    return std::nullopt;
  }
}

LoadedFile load_file(const ImageSource& source, std::int64_t index, const LoadBatchOptions& options,
                     const BatchTarget& target, const Context& context) {
  const std::string argument = source_argument(index);
  const codec::EncodedImage file(kLoadBatchName, argument, source, context);
  if (codec::has_decoder(file.bytes()) || !options.decode_other || file.bytes().empty()) {
    return decode_into_slot(file, index, options, target, context);
  }
  const Tensor decoded = options.decode_other(index);
  const TensorView pixels = checked_frame(decoded, options.color, file.name());
  check_channels(pixels.size(2), options.color, target, file.name());
  if (!pixels.device().is_cpu()) file.name().fail(ErrorCode::kDevice, "must be in host memory");
  const ImageGeometry geometry =
      plan_geometry(options, index, pixels.size(0), pixels.size(1), file.name());
  fill_slot(target, {pixels, geometry, index}, context);
  return {geometry, {}};
}

}  // namespace foveal::ops

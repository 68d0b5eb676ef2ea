#include "ops/load_batch/files.h"

#include "codec/decoder.h"
#include "codec/formats.h"
#include "core/parallel.h"
#include "image/orientation.h"
#include "ops/load_batch/geometry.h"
#include "ops/load_batch/slot.h"
#include "resample/blend.h"

namespace foveal {
namespace {

class DecoderRows final : public RowStream<std::uint8_t> {
 public:
  DecoderRows(JpegDecoder& decoder, std::int64_t row_length, const Context& context)
      : RowStream(context, row_length, kStripRows<std::uint8_t>), decoder_(decoder) {
    set_row_offset(JpegDecoder::kCachedRowOffset);
  }

  void write(std::int64_t /*first*/, std::int64_t count, std::uint8_t* rows,
             std::int64_t stride) override {
    check_interrupted(kLoadBatchName, context());
    decoder_.read_rows(rows, stride, count);
  }

 private:
  JpegDecoder& decoder_;
};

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

LoadedFile load_jpeg(const EncodedImage& image, std::int64_t index, const LoadBatchOptions& options,
                     const BatchTarget& target, const Context& context) {
  JpegDecoder decoder(image, {options.max_pixels, options.allow_truncated, options.strict},
                      context);
  const JpegInfo& info = decoder.info();
  if (sample_dtype(info) != DType::kUInt8) {
    image.name().fail(ErrorCode::kDecode, "is a ", info.precision,
                      "-bit JPEG, and only 8-bit images can be batched");
  }
  const auto orientation = Orientation::from_exif(options.apply_orientation ? info.orientation : 1);
  const bool transposes = orientation.transposes;
  const ImageGeometry geometry =
      plan_geometry(options, index, transposes ? info.width : info.height,
                    transposes ? info.height : info.width, image.name());

  const int downscale = options.fast && decoder.can_downscale() ? downscale_for(geometry) : 1;
  const AxisReduction rows = reduction_of(info.height, downscale, orientation.reverses_rows);
  const AxisReduction columns = reduction_of(info.width, downscale, orientation.reverses_columns);
  const WindowTaps taps(geometry, options.interpolation, transposes ? columns : rows,
                        transposes ? rows : columns);
  const Region stored = orientation.to_stored(taps.region, divide_up(info.height, downscale),
                                              divide_up(info.width, downscale));
  decoder.start(stored, options.color, downscale);

  const int channels = target.format.channels;
  DecoderRows source(decoder, stored.width * channels, context);
  if (orientation.is_upright()) {
    fill_slot(target, index, geometry, taps, source, context);
  } else {
    const Tensor pixels =
        scratch_tensor(context, {stored.height, stored.width, channels}, DType::kUInt8);
    source.write(0, stored.height, pixels.data<std::uint8_t>(), source.row_length());
    fill_slot(target, index, geometry, taps, orientation.orient(pixels), context);
  }
  return {geometry, decoder.finish()};
}

}  // namespace

std::string source_argument(std::int64_t index) { return "sources[" + std::to_string(index) + "]"; }

void check_frame(const TensorView& frame, const SourceName& name) {
  if (frame.dtype() != DType::kUInt8) {
    name.fail(ErrorCode::kUnsupportedType, "must be uint8, got ", frame.dtype());
  }
  if (frame.rank() != 3 || frame.empty() || frame.size(2) == 2 || frame.size(2) > 4) {
    name.fail(ErrorCode::kInvalidArgument,
              "must have shape [H, W, C] with 1, 3 or 4 channels and at least one pixel, got ",
              frame.shape());
  }
}

LoadedFile load_file(const ImageSource& source, std::int64_t index, const LoadBatchOptions& options,
                     const BatchTarget& target, const Context& context) {
  const std::string argument = source_argument(index);
  const EncodedImage image(kLoadBatchName, argument, source, context);
  if (starts_as_jpeg(image.bytes()) || !options.decode_other || image.bytes().empty()) {
    return load_jpeg(image, index, options, target, context);
  }
  const Tensor pixels = options.decode_other(index);
  check_frame(pixels, image.name());
  if (!pixels.device().is_cpu()) image.name().fail(ErrorCode::kDevice, "must be in host memory");
  const ImageGeometry geometry =
      plan_geometry(options, index, pixels.size(0), pixels.size(1), image.name());
  fill_slot(target, {pixels, geometry, index}, context);
  return {geometry, std::nullopt};
}

}  // namespace foveal

#include "codec/jpeg/header.h"
#include "codec/jpeg/open.h"
#include "codec/png/chunks.h"
#include "core/checks.h"
#include "foveal/ops/decode_image.h"
#include "foveal/ops/decode_jpeg.h"
#include "image/color.h"
#include "ops/call.h"
#include "ops/decode_image/plan.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"source"};
constexpr std::string_view kAttributes[] = {"color", "apply_orientation", "region",
                                            "allow_truncated", "max_pixels"};
constexpr DType kDtypes[] = {DType::kUInt8};

using DecodeOperator = Descriptor<ops::DecodeImagePlan>;

template <Spec (*kInfer)(const Spec&, const DecodeImageOptions&)>
constexpr DecodeOperator decode_operator(std::string_view name) {
  return {{.name = name,
           .inputs = kInputs,
           .attributes = kAttributes,
           .dtypes = kDtypes,
           .rule = type_erased<kInfer>},
          ops::decode_image_cpu};
}

constexpr DecodeOperator kDecodeJpeg = decode_operator<infer_decode_jpeg>("decode_jpeg");
constexpr DecodeOperator kDecodeImage = decode_operator<infer_decode_image>("decode_image");

void check_options(std::string_view op, const DecodeImageOptions& options) {
  if (options.max_pixels < 1) {
    fail_argument(op, "max_pixels must be at least 1, got ", options.max_pixels);
  }
  const auto& region = options.region;
  if (region && (region->top < 0 || region->left < 0 || region->height < 1 || region->width < 1)) {
    fail_argument(op, "region must have a top and left of at least 0 and a height and width of ",
                  "at least 1, got ",
                  Shape{region->top, region->left, region->height, region->width});
  }
}

// The one shape function, over what may be known of the oriented image.
Spec infer_result(std::string_view op, Dim height, Dim width, Dim channels, DType dtype,
                  const DecodeImageOptions& options) {
  check_options(op, options);
  if (const auto& region = options.region) {
    if (region->height > height.hi - region->top || region->width > width.hi - region->left) {
      fail_argument(op, "region must lie inside the image of height ", height, " and width ", width,
                    ", got ", Shape{region->top, region->left, region->height, region->width});
    }
    if ((region->top + region->height) * (region->left + region->width) > options.max_pixels) {
      fail_argument(op, "region must lie inside an image of max_pixels = ", options.max_pixels);
    }
    height = region->height;
    width = region->width;
  }
  if (options.color != Color::kUnchanged) channels = image::color_channels(options.color, 0);
  return {{height, width, channels}, dtype};
}

Spec infer_from_header(std::string_view op, const codec::ImageHeader& header,
                       const DecodeImageOptions& options) {
  const bool transposes =
      options.apply_orientation && image::Orientation::from_exif(header.orientation).transposes;
  return infer_result(op, transposes ? header.width : header.height,
                      transposes ? header.height : header.width, header.channels,
                      header.row_dtype(codec::row_format(options.color)), options);
}

Spec infer_from_bytes(std::string_view op, const Spec& source, std::int64_t max_side,
                      const DecodeImageOptions& options) {
  check_dtype(op, "source", source.dtype, kDtypes);
  check_at_least(op, "source's length", check_rank(op, "source", source.shape, 1, "[N]")[0], 1);
  const Dim side(1, std::clamp<std::int64_t>(options.max_pixels, 1, max_side));
  return infer_result(op, side, side, {1, 4}, DType::kUInt8, options);
}

Tensor decode(const DecodeOperator& op, decltype(codec::open_decoder) open,
              const ImageSource& source, const DecodeImageOptions& options,
              const Context& context) {
  check_options(op.name, options);
  const codec::EncodedImage file(op.name, kInputs[0], source, context);
  const auto decoder = open(
      file, {options.max_pixels, options.allow_truncated, options.strict, options.allow_padding},
      context);
  const codec::ImageHeader& header = decoder->header();
  Tensor result = prepare_output(op, infer_from_header(op.name, header, options), {}, {}, context);

  const auto orientation =
      image::Orientation::from_exif(options.apply_orientation ? header.orientation : 1);
  const Region region = options.region.value_or(Region{0, 0, result.size(0), result.size(1)});
  const Region stored_region = orientation.to_stored(region, header.height, header.width);
  op.launch({}, {decoder.get(), options.color, orientation, stored_region, result}, context);
  const codec::Flaws flaws = decoder->finish();
  if (flaws.truncated && options.on_truncated) options.on_truncated(*flaws.truncated);
  if (flaws.suspect && options.on_suspect) options.on_suspect(*flaws.suspect);
  return result;
}

}  // namespace

const Operator& decode_jpeg_operator() { return kDecodeJpeg; }
const Operator& decode_image_operator() { return kDecodeImage; }

Spec infer_decode_jpeg(const JpegInfo& info, const DecodeJpegOptions& options) {
  return infer_from_header(kDecodeJpeg.name, codec::image_header(info), options);
}

Spec infer_decode_image(const ImageInfo& info, const DecodeImageOptions& options) {
  return infer_from_header(kDecodeImage.name,
                           {.height = info.height,
                            .width = info.width,
                            .channels = info.channels,
                            .precision = info.bit_depth,
                            .orientation = info.orientation,
                            .converts_to_8_bits = info.format != "JPEG"},
                           options);
}

Spec infer_decode_jpeg(const Spec& source, const DecodeJpegOptions& options) {
  return infer_from_bytes(kDecodeJpeg.name, source, codec::kMaxJpegSide, options);
}

Spec infer_decode_image(const Spec& source, const DecodeImageOptions& options) {
  return infer_from_bytes(kDecodeImage.name, source, codec::kMaxPngInteger, options);
}

Tensor decode_jpeg(const ImageSource& source, const DecodeJpegOptions& options,
                   const Context& context) {
  return decode(kDecodeJpeg, codec::open_jpeg, source, options, context);
}

Tensor decode_image(const ImageSource& source, const DecodeImageOptions& options,
                    const Context& context) {
  return decode(kDecodeImage, codec::open_decoder, source, options, context);
}

}  // namespace foveal

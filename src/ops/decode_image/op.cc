#include "codec/jpeg/header.h"
#include "codec/jpeg/open.h"
#include "core/checks.h"
#include "foveal/ops/decode_jpeg.h"
#include "image/color.h"
#include "ops/call.h"
#include "ops/decode_image/plan.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "decode_jpeg";
constexpr std::string_view kInputs[] = {"source"};
constexpr std::string_view kAttributes[] = {"color", "apply_orientation", "region",
                                            "allow_truncated", "max_pixels"};
constexpr DType kDtypes[] = {DType::kUInt8};

constexpr Spec (*kRule)(const Spec&, const DecodeJpegOptions&) = infer_decode_jpeg;

constexpr Descriptor<DecodeJpegPlan> kDecodeJpeg({.name = kName,
                                                  .inputs = kInputs,
                                                  .attributes = kAttributes,
                                                  .dtypes = kDtypes,
                                                  .rule = type_erased<kRule>},
                                                 decode_jpeg_cpu);

void check_options(const DecodeJpegOptions& options) {
  if (options.max_pixels < 1) {
    fail_argument(kName, "max_pixels must be at least 1, got ", options.max_pixels);
  }
  const auto& region = options.region;
  if (region && (region->top < 0 || region->left < 0 || region->height < 1 || region->width < 1)) {
    fail_argument(kName, "region must have a top and left of at least 0 and a height and width of ",
                  "at least 1, got ",
                  Shape{region->top, region->left, region->height, region->width});
  }
}

// The one rule, over what may be known of the oriented image.
Spec infer_result(Dim height, Dim width, Dim channels, DType dtype,
                  const DecodeJpegOptions& options) {
  check_options(options);
  if (const auto& region = options.region) {
    if (region->height > height.hi - region->top || region->width > width.hi - region->left) {
      fail_argument(kName, "region must lie inside the image of height ", height, " and width ",
                    width, ", got ",
                    Shape{region->top, region->left, region->height, region->width});
    }
    if ((region->top + region->height) * (region->left + region->width) > options.max_pixels) {
      fail_argument(kName, "region must lie inside an image of max_pixels = ", options.max_pixels);
    }
    height = region->height;
    width = region->width;
  }
  if (options.color != Color::kUnchanged) channels = image::color_channels(options.color, 0);
  return {{height, width, channels}, dtype};
}

Spec infer_result(const codec::ImageHeader& header, const DecodeJpegOptions& options) {
  const bool transposes =
      options.apply_orientation && image::Orientation::from_exif(header.orientation).transposes;
  return infer_result(transposes ? header.width : header.height,
                      transposes ? header.height : header.width, header.channels, header.dtype(),
                      options);
}

}  // namespace

const Operator& decode_jpeg_operator() { return kDecodeJpeg; }

Spec infer_decode_jpeg(const JpegInfo& info, const DecodeJpegOptions& options) {
  return infer_result(codec::image_header(info), options);
}

Spec infer_decode_jpeg(const Spec& source, const DecodeJpegOptions& options) {
  check_dtype(kName, "source", source.dtype, kDtypes);
  check_at_least(kName, "source's length", check_rank(kName, "source", source.shape, 1, "[N]")[0],
                 1);
  const Dim side(1, std::clamp<std::int64_t>(options.max_pixels, 1, codec::kMaxJpegSide));
  return infer_result(side, side, {1, 4}, DType::kUInt8, options);
}

Tensor decode_jpeg(const ImageSource& source, const DecodeJpegOptions& options,
                   const Context& context) {
  check_options(options);
  const codec::EncodedImage file(kName, kInputs[0], source, context);
  const auto decoder = codec::open_jpeg(
      file, {options.max_pixels, options.allow_truncated, options.strict, options.allow_padding},
      context);
  const codec::ImageHeader& header = decoder->header();
  Tensor result = prepare_output(kDecodeJpeg, infer_result(header, options), {}, {}, context);

  const auto orientation =
      image::Orientation::from_exif(options.apply_orientation ? header.orientation : 1);
  const Region region = options.region.value_or(Region{0, 0, result.size(0), result.size(1)});
  const Region stored_region = orientation.to_stored(region, header.height, header.width);
  kDecodeJpeg.launch({}, {decoder.get(), options.color, orientation, stored_region, result},
                     context);
  const codec::Flaws flaws = decoder->finish();
  if (flaws.truncated && options.on_truncated) options.on_truncated(*flaws.truncated);
  if (flaws.suspect && options.on_suspect) options.on_suspect(*flaws.suspect);
  return result;
}

}  // namespace foveal

#include <algorithm>

#include "codec/jpeg/libjpeg/encoder.h"
#include "codec/jpeg/open.h"
#include "core/checks.h"
#include "foveal/ops/encode_jpeg.h"
#include "layout/copy.h"
#include "ops/call.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "encode_jpeg";
constexpr std::string_view kInputs[] = {"image"};
constexpr std::string_view kAttributes[] = {"quality", "subsampling", "progressive", "optimize"};
constexpr DType kDtypes[] = {DType::kUInt8};
constexpr Operator kEncodeJpeg{
    .name = kName, .inputs = kInputs, .attributes = kAttributes, .dtypes = kDtypes};

void check_image(const TensorView& image) {
  check_dtype(kName, "image", image.dtype(), kDtypes);
  if (image.rank() != 2 && (image.rank() != 3 || (image.size(2) != 1 && image.size(2) != 3))) {
    fail_argument(kName, "image must have shape [H, W], [H, W, 1] or [H, W, 3], got ",
                  image.shape());
  }
  if (image.empty() || std::max(image.size(0), image.size(1)) > codec::kMaxJpegSide) {
    fail_argument(kName, "image must have 1 to ", codec::kMaxJpegSide, " pixels on a side, got ",
                  image.shape());
  }
  common_device(kEncodeJpeg, {image});
}

}  // namespace

const Operator& encode_jpeg_operator() { return kEncodeJpeg; }

std::vector<std::uint8_t> encode_jpeg(const TensorView& image, const EncodeJpegOptions& options,
                                      const Context& context) {
  check_image(image);
  if (options.quality < 0 || options.quality > 100) {
    fail_argument(kName, "quality must be from 0 to 100, got ", options.quality);
  }
  return codec::encode_with_libjpeg(DenseView(image, context), options, context);
}

}  // namespace foveal

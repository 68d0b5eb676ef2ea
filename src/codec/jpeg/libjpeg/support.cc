#include "codec/jpeg/libjpeg/support.h"

#include <jconfig.h>

#include "codec/jpeg/libjpeg/version.h"
#include "core/fail.h"

namespace foveal::codec {
namespace {

constexpr std::string_view kNever = " JPEG, which is unsupported";

#ifdef D_ARITH_CODING_SUPPORTED
constexpr bool kHasArithmeticCoding = true;
#else
constexpr bool kHasArithmeticCoding = false;
#endif

std::string needing_version_3(int minor, const std::string& kind) {
  if (LIBJPEG_TURBO_VERSION_NUMBER >= 3'000'000 + minor * 1000) return {};
  return concat(kind, " JPEG, which is unsupported before libjpeg-turbo 3.", minor,
                " (this build has ", jpeg_library_version(), ')');
}

std::string unsupported_lossless_kind(const JpegInfo& info) {
  if (info.arithmetic) return concat("lossless arithmetic-coded", kNever);
  if (info.color_space == JpegColorSpace::kYCbCr) return concat("lossless YCbCr", kNever);
  if (info.color_space == JpegColorSpace::kYcck) return concat("lossless YCCK", kNever);
  if (info.color_space == JpegColorSpace::kCmyk && info.precision < 8) {
    return concat("lossless ", info.precision, "-bit CMYK", kNever);
  }
  const bool is_usual = info.precision == 8 || info.precision == 12 || info.precision == 16;
  return needing_version_3(is_usual ? 0 : 1, concat("lossless ", info.precision, "-bit"));
}

}  // namespace

std::string unsupported_jpeg_kind(const JpegInfo& info) {
  if (info.hierarchical) return concat("hierarchical", kNever);
  if (info.color_space == JpegColorSpace::kUnknown)
    return concat(info.channels, "-channel", kNever);
  if (info.process == JpegProcess::kLossless) return unsupported_lossless_kind(info);
  if (info.arithmetic && !kHasArithmeticCoding) {
    return concat("arithmetic-coded JPEG, which is unsupported by this build of libjpeg-turbo");
  }
  if (info.precision == 8) return {};
  if (info.precision == 12) return needing_version_3(0, "12-bit");
  return concat("lossy ", info.precision, "-bit", kNever);
}

}  // namespace foveal::codec

#include "image/adjust.h"

#include <algorithm>
#include <cmath>

#include "image/blend.h"
#include "image/filter.h"
#include "image/gray.h"
#include "image/hsv.h"
#include "image/table.h"

namespace foveal::image {
namespace {

constexpr float kNear = 1.0F / 13;
// ImageFilter.SMOOTH.
constexpr Filter kSmooth = {
    3, {kNear, kNear, kNear, kNear, 5.0F / 13, kNear, kNear, kNear, kNear}, 0};

}  // namespace

void adjust(const Pixels& from, Adjustment adjustment, double parameter, const MutablePixels& to,
            const Context& context) {
  // ImageEnhance blends the image with one that lacks the quality in question.
  const auto factor = static_cast<float>(std::clamp(parameter, -256.0, 256.0));
  const bool is_gray = from.channels == 1;
  const bool blends = adjustment <= Adjustment::kSharpness;
  if (blends && factor == 1) return copy_pixels(from, to, context);
  switch (adjustment) {
    case Adjustment::kBrightness:
      return blend(Pixel{}, from, factor, to, context);
    case Adjustment::kContrast: {
      const std::uint8_t mean = mean_gray(from, context);
      return blend(Pixel{mean, mean, mean, is_gray ? mean : std::uint8_t{255}}, from, factor, to,
                   context);
    }
    case Adjustment::kSaturation:
      if (is_gray) return copy_pixels(from, to, context);
      to_gray(from, to, context);
      return blend(to, from, factor, to, context);
    case Adjustment::kSharpness:
      apply_filter(from, kSmooth, to, context);
      return blend(to, from, factor, to, context);
    case Adjustment::kHue:
      if (is_gray) return copy_pixels(from, to, context);
      return shift_hue(from, static_cast<int>(parameter * 255) & 0xFF, to, context);
    case Adjustment::kGrayscale:
      return is_gray ? copy_pixels(from, to, context) : to_gray(from, to, context);
    case Adjustment::kAutocontrast:
      return autocontrast(from, to, context);
    case Adjustment::kEqualize:
      return equalize(from, to, context);
    case Adjustment::kInvert:
      return invert_and_mask(from, 0, 0xFF, to, context);
    case Adjustment::kPosterize:
      return invert_and_mask(from, 256, 0xFF00 >> static_cast<int>(parameter) & 0xFF, to, context);
    case Adjustment::kSolarize:
      return invert_and_mask(from, static_cast<int>(std::ceil(std::clamp(parameter, 0.0, 256.0))),
                             0xFF, to, context);
  }
}

}  // namespace foveal::image

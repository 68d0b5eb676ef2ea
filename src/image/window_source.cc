#include "image/window_source.h"

#include <algorithm>
#include <cstring>

namespace foveal::image {

WindowSource::WindowSource(const Pixels& image, const Context& context)
    : image_(image),
      last_start_(
          static_cast<std::int32_t>(std::max<std::int64_t>(image.row_bytes() - kBlockBytes, 0))),
      rows_(context, kReach + image.height + kMaxTaps - 1) {
  Pixels readable = image;
  if (image.row_bytes() < kBlockBytes) {
    padded_ = {context, image.height * image.row_bytes() + kBlockBytes};
    std::fill_n(padded_.end() - kBlockBytes, kBlockBytes, 0);
    const MutablePixels copy{padded_.data(),    image.height,   image.width,
                             image.row_bytes(), image.channels, image.step};
    copy_pixels(image, copy, context);
    readable = copy;
  }
  for (std::int64_t i = 0; i < rows_.size(); ++i) {
    rows_[i] = readable.row(std::clamp<std::int64_t>(i - kReach, 0, image.height - 1));
  }

  for (int shuffle = -kReach; shuffle < kBlockBytes; ++shuffle) {
    const std::int64_t first = shuffle > 0 ? last_plain_column() + shuffle : shuffle;
    const std::int64_t start = shuffle > 0 ? last_start_ : 0;
    for (int x = 0; x < kMaxTaps; ++x) {
      const std::int64_t column = std::clamp<std::int64_t>(first + x, 0, image.width - 1);
      for (int c = 0; c < kMaxPixelBytes; ++c) {
        shuffles_[kReach + shuffle][x * kMaxPixelBytes + c] =
            static_cast<std::uint8_t>(column * image.step + std::min(c, image.step - 1) - start);
      }
    }
  }
}

}  // namespace foveal::image

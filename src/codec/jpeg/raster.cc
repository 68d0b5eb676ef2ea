#include "codec/jpeg/raster.h"

#include <algorithm>
#include <utility>

namespace foveal::codec::jpeg {
namespace {

// The pixel, next to one of `size` along a halved axis, whose chroma is blended into it.
std::int64_t neighbor_of(std::int64_t pixel, std::int64_t size) {
  return std::clamp<std::int64_t>(pixel % 2 == 0 ? pixel - 1 : pixel + 1, 0, size - 1);
}

// The MCUs along one axis for `count` pixels from `first` on.
std::pair<std::int64_t, std::int64_t> mcus_around(std::int64_t first, std::int64_t count,
                                                  std::int64_t size, int mcu_size, bool is_halved) {
  std::int64_t last = first + count - 1;
  if (is_halved) {
    first = std::min(first, neighbor_of(first, size));
    last = std::max(last, neighbor_of(last, size));
  }
  return {first / mcu_size, last / mcu_size + 1};
}

Raster::Block chroma_block(const Frame& frame, int luma_side) {
  if (luma_side == kBlockSide) return {kBlockSide, kBlockSide};
  // Samples that stand for whole blocks are repeated, not interpolated.
  return {luma_side * frame.vertical,
          luma_side * (luma_side == 1 ? frame.horizontal : frame.vertical)};
}

}  // namespace

Raster::Raster(const Frame& frame, int downscale)
    : height(divide_up(frame.height, downscale)),
      width(divide_up(frame.width, downscale)),
      luma{kBlockSide / downscale, kBlockSide / downscale},
      chroma(chroma_block(frame, luma.width)),
      mcu_height(luma.height * frame.vertical),
      mcu_width(luma.width * frame.horizontal) {}

std::int64_t Raster::neighbor_row(std::int64_t y) const {
  return is_height_halved() ? neighbor_of(y, height) : y;
}

McuWindow Raster::window_around(const Region& region) const {
  const auto [top, bottom] =
      mcus_around(region.top, region.height, height, mcu_height, is_height_halved());
  const auto [left, right] =
      mcus_around(region.left, region.width, width, mcu_width, is_width_halved());
  return {top, left, bottom, right};
}

}  // namespace foveal::codec::jpeg

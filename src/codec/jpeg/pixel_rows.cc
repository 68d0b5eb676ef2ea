#include "codec/jpeg/pixel_rows.h"

#include <algorithm>
#include <cstring>

#include "codec/jpeg/color.h"
#include "core/host_memory.h"

namespace foveal::codec::jpeg {
namespace {

using image::PixelFormat;

// An odd number of cache lines, so that the lines of a plane spread over the cache's sets.
std::int64_t padded(std::int64_t bytes) {
  return (divide_up(bytes + kLinePadding, kCacheLineBytes) | 1) * kCacheLineBytes;
}

}  // namespace

PixelRows::PixelRows(const Coding& coding, const Raster& raster, CoefficientSource& source,
                     const Region& region, PixelFormat format, const Context& context)
    : frame_(coding.frame),
      raster_(raster),
      source_(source),
      region_(region),
      format_(format),
      window_(raster.window_around(region)),
      y_(region.top),
      mcu_row_(window_.top - 1) {
  const std::int64_t blended_bytes = padded(2 * (kBlockSide * window_.width() + kLinePadding));
  std::int64_t bytes = 2 * blended_bytes + (format == PixelFormat::kGray ? 4 * region.width : 0);
  for (int i = 0; i < frame_.components; ++i) {
    Plane& plane = planes_[i];
    const Raster::Block block = i == 0 ? raster.luma : raster.chroma;
    plane.down = i == 0 ? frame_.vertical : 1;
    plane.across = i == 0 ? frame_.horizontal : 1;
    plane.mcu_height = plane.down * block.height;
    plane.mcu_width = plane.across * block.width;
    plane.stride = padded((window_.width() + kGroupMcus - 1) * plane.mcu_width);
    plane.idct = {coding.quantization[i], frame_.group_lanes(), block};
    bytes += (1 + plane.mcu_height) * plane.stride;
  }
  memory_ = {context, bytes};
  std::uint8_t* next = memory_.data();
  for (int i = 0; i < frame_.components; ++i) {
    planes_[i].samples = next + planes_[i].stride;
    next = planes_[i].line(planes_[i].mcu_height);
  }
  for (std::int16_t*& blended : blended_) {
    blended = reinterpret_cast<std::int16_t*>(next + kLinePadding);
    next += blended_bytes;
  }
  rgb_row_ = next;
}

void PixelRows::next_mcu_row() {
  const std::int64_t width = window_.width();
  if (filled_ > 0) {
    filled_ -= width;
    for (int i = 0; i < frame_.components; ++i) {
      const Plane& plane = planes_[i];
      const std::int64_t bytes = width * plane.mcu_width;
      if (raster_.is_height_halved()) {
        std::memcpy(plane.line(-1), plane.line(plane.mcu_height - 1), bytes);
      }
      for (int y = 0; y < plane.mcu_height && filled_ > 0; ++y) {
        std::memmove(plane.line(y), plane.line(y) + bytes, filled_ * plane.mcu_width);
      }
    }
  }
  while (filled_ < width) {
    auto [lanes, mcus] = source_.next_group();
    for (int i = 0; i < frame_.components; ++i) {
      const Plane& plane = planes_[i];
      for (int row = 0; row < plane.down; ++row, lanes += plane.across * kGroupMcus) {
        std::uint8_t* const samples =
            plane.line(row * raster_.luma.height) + filled_ * plane.mcu_width;
        plane.idct(lanes, plane.across * mcus, samples, plane.stride);
      }
    }
    filled_ += mcus;
  }
  ++mcu_row_;
}

void PixelRows::write_next(std::uint8_t* row) {
  const int halving = raster_.is_height_halved() ? 1 : 0;
  const std::int64_t neighbor = raster_.neighbor_row(y_);
  while ((mcu_row_ + 1) * raster_.mcu_height <= std::max(y_, neighbor)) next_mcu_row();

  const std::int64_t top = mcu_row_ * raster_.mcu_height;
  const std::int64_t left = window_.left * raster_.mcu_width;
  const std::int64_t first = region_.left - left;
  SampleLines lines{.luma = planes_[0].line(y_ - top)};
  if (frame_.components > 1) {
    for (int i = 0; i < 2; ++i) {
      lines.chroma[i] = {planes_[1 + i].line((y_ - top) >> halving),
                         planes_[1 + i].line((neighbor - top) >> halving), blended_[i]};
    }
    lines.is_width_halved = raster_.is_width_halved();
    lines.is_height_halved = halving != 0;
    const std::int64_t pixels = std::min(window_.right * raster_.mcu_width, raster_.width) - left;
    lines.chroma_count = lines.is_width_halved ? divide_up(pixels, 2) : pixels;
  }
  ++y_;

  if (format_ != PixelFormat::kGray)
    return convert_lines(lines, first, region_.width, format_, row);
  if (frame_.components == 1) {
    std::memcpy(row, lines.luma + first, region_.width);
    return;
  }
  convert_lines(lines, first, region_.width, PixelFormat::kRgbx, rgb_row_);
  image::convert_row(rgb_row_, PixelFormat::kRgbx, row, format_, region_.width, 8);
}

}  // namespace foveal::codec::jpeg

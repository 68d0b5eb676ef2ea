#include "codec/jpeg/pixel_rows.h"

#include <algorithm>
#include <cstring>

#include "codec/jpeg/color.h"
#include "core/host_memory.h"

namespace foveal::codec::jpeg {
namespace {

using image::PixelFormat;

// The pixel, next to one of `size` along a halved axis, whose chroma is blended into it.
std::int64_t neighbor_of(std::int64_t pixel, std::int64_t size) {
  return std::clamp<std::int64_t>(pixel % 2 == 0 ? pixel - 1 : pixel + 1, 0, size - 1);
}

// The MCUs along one axis for the pixels [first, last].
std::pair<std::int64_t, std::int64_t> mcus_around(std::int64_t first, std::int64_t last,
                                                  std::int64_t size, int factor) {
  if (factor == 2) {
    first = std::min(first, neighbor_of(first, size));
    last = std::max(last, neighbor_of(last, size));
  }
  return {first / (kBlockSide * factor), last / (kBlockSide * factor) + 1};
}

// An odd number of cache lines, so that the lines of a plane spread over the cache's sets.
std::int64_t padded(std::int64_t bytes) {
  return (divide_up(bytes + kLinePadding, kCacheLineBytes) | 1) * kCacheLineBytes;
}

}  // namespace

McuWindow window_around(const Frame& frame, const Region& region) {
  const auto [top, bottom] =
      mcus_around(region.top, region.top + region.height - 1, frame.height, frame.vertical);
  const auto [left, right] =
      mcus_around(region.left, region.left + region.width - 1, frame.width, frame.horizontal);
  return {top, left, bottom, right};
}

PixelRows::PixelRows(const Coding& coding, CoefficientSource& source, const Region& region,
                     PixelFormat format, const Context& context)
    : frame_(coding.frame),
      source_(source),
      region_(region),
      format_(format),
      window_(window_around(frame_, region)),
      y_(region.top),
      mcu_row_(window_.top - 1) {
  const std::int64_t blended_bytes = padded(2 * (kBlockSide * window_.width() + kLinePadding));
  std::int64_t bytes = 2 * blended_bytes + (format == PixelFormat::kGray ? 4 * region.width : 0);
  for (int i = 0; i < frame_.components; ++i) {
    Plane& plane = planes_[i];
    plane.mcu_height = i == 0 ? frame_.mcu_height() : kBlockSide;
    plane.mcu_width = i == 0 ? frame_.mcu_width() : kBlockSide;
    plane.stride = padded((window_.width() + kGroupMcus - 1) * plane.mcu_width);
    plane.idct = {coding.quantization[i], frame_.group_lanes()};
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
      if (frame_.vertical == 2)
        std::memcpy(plane.line(-1), plane.line(plane.mcu_height - 1), bytes);
      for (int y = 0; y < plane.mcu_height && filled_ > 0; ++y) {
        std::memmove(plane.line(y), plane.line(y) + bytes, filled_ * plane.mcu_width);
      }
    }
  }
  while (filled_ < width) {
    auto [lanes, mcus] = source_.next_group();
    for (int i = 0; i < frame_.components; ++i) {
      const Plane& plane = planes_[i];
      const int across = plane.mcu_width / kBlockSide;
      for (int y = 0; y < plane.mcu_height; y += kBlockSide, lanes += across * kGroupMcus) {
        plane.idct(lanes, across * mcus, plane.line(y) + filled_ * plane.mcu_width, plane.stride);
      }
    }
    filled_ += mcus;
  }
  ++mcu_row_;
}

void PixelRows::write_next(std::uint8_t* row) {
  const int halving = frame_.vertical - 1;
  const std::int64_t neighbor = halving != 0 ? neighbor_of(y_, frame_.height) : y_;
  while ((mcu_row_ + 1) * frame_.mcu_height() <= std::max(y_, neighbor)) next_mcu_row();

  const std::int64_t top = mcu_row_ * frame_.mcu_height();
  const std::int64_t left = window_.left * frame_.mcu_width();
  const std::int64_t first = region_.left - left;
  SampleLines lines{.luma = planes_[0].line(y_ - top)};
  if (frame_.components > 1) {
    for (int i = 0; i < 2; ++i) {
      lines.chroma[i] = {planes_[1 + i].line((y_ - top) >> halving),
                         planes_[1 + i].line((neighbor - top) >> halving), blended_[i]};
    }
    lines.is_width_halved = frame_.horizontal == 2;
    lines.is_height_halved = halving != 0;
    const std::int64_t pixels = std::min(window_.right * frame_.mcu_width(), frame_.width) - left;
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

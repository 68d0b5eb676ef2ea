#include "roi/channel_blocks.h"

#include <algorithm>
#include <bit>

#include "core/sort.h"

namespace foveal::roi {

void sort_footprints(std::span<Footprint> footprints, const Context& context) {
  if (footprints.size() < 2) return;
  const Scratch<KeyedIndex> order(context, std::ssize(footprints));
  const Scratch<Footprint> before(context, order.size());
  const auto sort_by = [&](const auto& key) {
    std::copy(footprints.begin(), footprints.end(), before.begin());
    for (std::int64_t i = 0; i < order.size(); ++i) {
      order[i] = keyed_index(static_cast<std::uint32_t>(key(before[i])), i);
    }
    sort_by_key(order.span(), context);
    for (std::int64_t i = 0; i < order.size(); ++i) footprints[i] = before[index_of(order[i])];
  };
  const auto by_image = [](const Footprint& a, const Footprint& b) { return a.image < b.image; };
  sort_by([](const Footprint& footprint) { return footprint.rows.begin; });
  for (const int shift : {0, 32}) {
    if (std::is_sorted(footprints.begin(), footprints.end(), by_image)) break;
    sort_by([=](const Footprint& footprint) { return footprint.image >> shift; });
  }
}

std::span<const Footprint> footprints_of(std::int64_t image,
                                         std::span<const Footprint> footprints) {
  const auto first_of = [&](std::int64_t wanted) {
    return std::partition_point(
        footprints.begin(), footprints.end(),
        [=](const Footprint& footprint) { return footprint.image < wanted; });
  };
  return {first_of(image), first_of(image + 1)};
}

int Planes::block_width_in_place() const {
  if (view_.byte_strides()[1] != size_of(view_.dtype())) return 1;
  return channels() % kWideBlock == 0     ? kWideBlock
         : channels() % kNarrowBlock == 0 ? kNarrowBlock
                                          : 1;
}

BlockView Planes::block_view(std::int64_t item, std::int64_t first_channel) const {
  const Strides& strides = view_.byte_strides();
  // Callers write only to planes that they made from a writable view.
  auto* data = const_cast<std::byte*>(view_.data<std::byte>());
  return {data + item * strides[0] + first_channel * strides[1], strides[1], strides[2],
          strides[3]};
}

layout::Matrix Planes::run(std::int64_t item, std::int64_t first_channel, std::int32_t y,
                           std::int32_t x) const {
  const BlockView pixels = block_view(item, first_channel);
  return {pixels.row(y) + pixels.offset(x), pixels.channel_stride, pixels.pixel_stride};
}

int block_size_in_place(int width, std::int64_t channels, const Planes& bins) {
  if (width == 1) return static_cast<int>(std::min<std::int64_t>(channels, kWideBlock));
  constexpr std::int64_t kMostTileElements = 16 << 10;
  constexpr std::int64_t kMostChannels = 256;
  const std::int64_t fitting = kMostTileElements / bins.height() / bins.width();
  const std::int64_t most = std::clamp<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(fitting)), width, kMostChannels);
  return static_cast<int>(std::min(round_up(channels, width), most));
}

RingShape::RingShape(std::int32_t span, std::int32_t height, IndexRange columns_held,
                     int block_width, DType dtype)
    : columns(columns_held),
      rows(std::min<std::int64_t>(std::bit_ceil(static_cast<std::uint32_t>(span)), height)) {
  const std::int64_t pixel_bytes = block_width * size_of(dtype);
  // With an odd length, a column's pixels do not compete for one set of the cache.
  layout = {nullptr,
            size_of(dtype),
            (columns.size() | 1) * pixel_bytes,
            pixel_bytes,
            rows == height ? -1 : static_cast<std::int32_t>(rows - 1),
            columns.begin};
}

BlockView RingShape::block_view(std::byte* memory) const {
  BlockView block_view = layout;
  block_view.data = memory;
  return block_view;
}

BinBuffer::BinBuffer(const Planes& planes, int lanes, DType dtype, const Context& context)
    : planes_(planes),
      lanes_(lanes),
      element_bytes_(size_of(dtype)),
      bin_bytes_(lanes * element_bytes_),
      run_count_(planes.height()),
      run_length_(planes.width()),
      load_(layout::matrix_copy(dtype, planes.view().dtype())),
      store_(layout::matrix_copy(planes.view().dtype(), dtype)),
      memory_(context, saturating_multiply(run_count_ * run_length_, bin_bytes_)) {
  const Strides& strides = planes.view().byte_strides();
  if (strides[2] == run_length_ * strides[3]) run_length_ *= std::exchange(run_count_, 1);
  clear();  // Lanes past the last channel.
}

layout::Matrix BinBuffer::from_row(std::int64_t y) const {
  return {memory_.data() + y * run_length_ * bin_bytes_, element_bytes_, bin_bytes_};
}

void BinBuffer::load(std::int64_t roi, Channels channels) const {
  for (std::int32_t y = 0; y < run_count_; ++y) {
    load_(from_row(y), planes_.run(roi, channels.first, y, 0), channels.count, run_length_);
  }
}

void BinBuffer::store(std::int64_t roi, Channels channels) const {
  for (std::int32_t y = 0; y < run_count_; ++y) {
    store_(planes_.run(roi, channels.first, y, 0), from_row(y), channels.count, run_length_);
  }
}

}  // namespace foveal::roi

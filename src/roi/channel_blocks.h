#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/prefetch.h"
#include "core/scratch.h"
#include "layout/copy.h"
#include "layout/matrix_copy.h"
#include "roi/geometry.h"

// The RoI kernels work on a block of channels at a time, one in each vector lane, because all
// channels share the geometry. These are the places where such blocks live.
namespace foveal::roi {

inline constexpr int kNarrowBlock = 8;
inline constexpr int kWideBlock = 16;

// The width to repack this many channels to. Too few do not pay for vectors.
constexpr int packed_block_width(std::int64_t channels) {
  return channels < 3 ? 1 : channels <= kNarrowBlock ? kNarrowBlock : kWideBlock;
}

// Calls body.operator()<kWidth>().
template <class Body>
decltype(auto) visit_block_width(int width, Body&& body) {
  if (width == kWideBlock) return body.template operator()<kWideBlock>();
  if (width == kNarrowBlock) return body.template operator()<kNarrowBlock>();
  return body.template operator()<1>();
}

struct Channels {
  std::int64_t first;
  int count;
};

// The pixels that one RoI touches. Both ranges are {0, 0} if there are none.
struct Footprint {
  std::int32_t roi;
  std::int64_t image;
  IndexRange rows;
  IndexRange columns;
  double taps;  // About how many pixels of each channel it reads, counting repeats.
};

// By image and then from the top down, and otherwise as they were.
void sort_footprints(std::span<Footprint> footprints, const Context& context);

// From sorted footprints.
std::span<const Footprint> footprints_of(std::int64_t image, std::span<const Footprint> footprints);

// A block's pixels. Strides are in bytes. Kernels with a width above 1 need adjacent channels, and
// the others take the block's channels one after another.
struct BlockView {
  std::byte* data;
  std::int64_t channel_stride;
  std::int64_t row_stride;
  std::int64_t pixel_stride;
  std::int32_t row_mask = -1;  // In a ring, rows wrap.
  std::int32_t left = 0;

  std::int64_t row_offset(std::int32_t y) const { return (y & row_mask) * row_stride; }
  std::byte* row(std::int32_t y) const { return data + row_offset(y); }
  std::int64_t offset(std::int32_t x) const { return (x - left) * pixel_stride; }
};

// Memory that is wanted soon. A kernel asks for a little at each bin, which hides the wait behind
// its arithmetic; asking for it all at once would only move the wait.
class Lookahead {
 public:
  Lookahead(const std::byte* bins, const std::byte* pixels) : bins_(bins), pixels_(pixels) {}

  [[gnu::always_inline]] void advance(std::int64_t bin_bytes) {
    prefetch(bins_, count_ * bin_bytes);
    prefetch(pixels_, count_ * 64);
    ++count_;
  }

 private:
  const std::byte* bins_;
  const std::byte* pixels_;
  std::int64_t count_ = 0;
};

// A 4-D view, channels first, in aligned memory: a copy if the view's own is not.
class Planes {
 public:
  Planes(const TensorView& view, const Context& context) : view_(view, context) {}

  const TensorView& view() const { return view_; }
  std::int64_t channels() const { return view_.size(1); }
  std::int32_t height() const { return static_cast<std::int32_t>(view_.size(2)); }
  std::int32_t width() const { return static_cast<std::int32_t>(view_.size(3)); }

  // The block from `first` on, cut short at the last channel.
  Channels block(std::int64_t first, int width) const {
    return {first, static_cast<int>(std::min<std::int64_t>(width, channels() - first))};
  }
  // The widest block that needs no repacking.
  int block_width_in_place() const;
  BlockView block_view(std::int64_t item, std::int64_t first_channel) const;
  // Channels by pixels, from (y, x) to the right.
  layout::Matrix run(std::int64_t item, std::int64_t first_channel, std::int32_t y,
                     std::int32_t x) const;
  // For a Lookahead: (y, x) in the one of the block's channels whose turn it is.
  const std::byte* row_in_turn(std::int64_t item, Channels block, std::size_t turn, std::int32_t y,
                               std::int32_t x) const {
    const auto channel = static_cast<std::uint32_t>(turn) % static_cast<std::uint32_t>(block.count);
    return run(item, block.first + channel, std::min(y, height() - 1), x).data;
  }

 private:
  AlignedView view_;
};

// The channels in a block that is not repacked. A vector kernel gets many, because a pixel's
// channels are then read in one run, as far as the block's `bins` fit the cache. A scalar kernel
// gets several, to spread the cost of a call.
int block_size_in_place(int width, std::int64_t channels, const Planes& bins);

// Rows of one block that are reused as RoIs move down the image, so that they stay in cache.
struct RingShape {
  // Room for `span` rows at a time, all above row `height`.
  RingShape(std::int32_t span, std::int32_t height, IndexRange columns_held, int block_width,
            DType dtype);

  std::int64_t bytes() const { return rows * layout.row_stride; }
  BlockView block_view(std::byte* memory) const;
  // Channels by pixels.
  layout::Matrix row(std::byte* memory, std::int32_t y) const {
    return {block_view(memory).row(y), layout.channel_stride, layout.pixel_stride};
  }

  IndexRange columns;
  std::int64_t rows;
  BlockView layout;
};

// One RoI's bins for one block: [row][column][lane].
template <class T>
struct BinTable {
  T* data;
  std::int64_t columns;
  int lanes;
  int channels;
};

// A BinTable on its way to or from the planes of a result.
class BinBuffer {
 public:
  BinBuffer(const Planes& planes, int lanes, DType dtype, const Context& context);

  template <class T>
  BinTable<T> table(Channels channels) const {
    return {reinterpret_cast<T*>(memory_.data()), planes_.width(), lanes_, channels.count};
  }
  void clear() const { std::fill(memory_.begin(), memory_.end(), std::byte{0}); }
  // Where load and store would start.
  const std::byte* address(std::int64_t roi, Channels channels) const {
    return planes_.block_view(roi, channels.first).data;
  }
  void load(std::int64_t roi, Channels channels) const;
  void store(std::int64_t roi, Channels channels) const;

 private:
  layout::Matrix from_row(std::int64_t y) const;

  const Planes& planes_;
  int lanes_;
  std::int64_t element_bytes_;
  std::int64_t bin_bytes_;
  // Rows without gaps between them move as one.
  std::int32_t run_count_;
  std::int64_t run_length_;
  layout::MatrixCopy load_;
  layout::MatrixCopy store_;
  Scratch<std::byte> memory_;
};

}  // namespace foveal::roi

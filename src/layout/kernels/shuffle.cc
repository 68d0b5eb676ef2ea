#include "core/prefetch.h"
#include "layout/kernels/kernels.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLine = kCacheLineBytes;
constexpr std::int64_t kAhead = 1024;

template <int kSegments, class D>
class Shuffler {
 public:
  explicit Shuffler(const Shuffle& shuffle) {
    for (int i = 0; i < kSegments; ++i) {
      const auto* picks = reinterpret_cast<const std::byte*>(shuffle.segments[i].picks.data());
      picks_[i] = load_blocks(D(), picks, picks);
      offsets_[i] = shuffle.segments[i].offset;
    }
  }

  // One block from `first` and, if the vector has room, one from `last`.
  HWY_INLINE void copy(std::byte* to, const std::byte* first, const std::byte* last) const {
    const D d;
    auto blocks = hn::Zero(d);
    for (int i = 0; i < kSegments; ++i) {
      const auto segment = load_blocks(d, first + offsets_[i], last + offsets_[i]);
      blocks = hn::Or(blocks, hn::TableLookupBytesOr0(segment, picks_[i]));
    }
    store(blocks, d, to);
  }

 private:
  hn::Vec<D> picks_[kSegments];
  std::int64_t offsets_[kSegments];
};

// Covers the first `count` columns of each row. Blocks are stored in ascending order, so each
// overwrites the bytes that the one before had to spare: five 3-byte pixels leave one.
template <int kSegments, class D>
void shuffle_columns(const Tile tile, const Shuffle& shuffle, std::int64_t count) {
  const Shuffler<kSegments, D> shuffler(shuffle);
  const std::int64_t step = shuffle.columns * (kLanes<D> / kBlockBytes);
  const std::int64_t to_last = (step - shuffle.columns) * tile.columns.from_stride;
  const std::int64_t from_step = step * tile.columns.from_stride;
  const std::int64_t to_step = step * tile.columns.to_stride;
  // Whole steps that end before the row does. One more, which overlaps them, finishes it.
  const std::int64_t steps = (count - 1) / step;
  constexpr std::int64_t kUnroll = kSegments <= 4 ? kLine / kLanes<D> : 2;
  // The processor's own prefetcher loses track at each new row, and lags within one.
  const std::int64_t along = from_step > 0 ? kAhead : -kAhead;
  const std::int64_t ahead = tile.rows.size > 1 ? tile.rows.from_stride : along;
  for (std::int64_t row = 0; row < tile.rows.size; ++row) {
    std::byte* const to_row = tile.to + row * tile.rows.to_stride;
    const std::byte* const from_row = tile.from + row * tile.rows.from_stride;
    std::byte* to = to_row;
    const std::byte* from = from_row;
    const auto copy_next = [&]() HWY_ATTR {
      const std::byte* last = from + to_last;
      obscure(to, last);
      shuffler.copy(to, from, last);
      to += to_step;
      from += from_step;
      obscure(to, from);
    };
    std::int64_t left = steps;
    for (; left >= kUnroll; left -= kUnroll) {
      for (int i = 0; i < std::min(kSegments, 4); ++i) {
        prefetch<kSecondLevelCache>(from, ahead + i * kLine);
      }
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < kUnroll; ++i) copy_next();
    }
    for (; left > 0; --left) copy_next();
    from = from_row + (count - step) * tile.columns.from_stride;
    shuffler.copy(to_row + (count - step) * tile.columns.to_stride, from, from + to_last);
  }
}

template <int kSegments>
void shuffle_rows(const Tile& tile, const Pattern& pattern) {
  const Shuffle& shuffle = pattern.shuffle;
  const Group& group = pattern.group;
  std::int64_t done = tile.columns.size - shuffle.margin;
  if (done < shuffle.columns) {
    done = 0;
  } else if (done >= 2 * shuffle.columns && shuffle.columns * group.bytes() == kBlockBytes) {
    shuffle_columns<kSegments, hn::ScalableTag<std::uint8_t>>(tile, shuffle, done);
  } else {
    shuffle_columns<kSegments, hn::Full128<std::uint8_t>>(tile, shuffle, done);
  }
  if (done == tile.columns.size) return;
  Tile rest = tile;
  rest.to += done * tile.columns.to_stride;
  rest.from += done * tile.columns.from_stride;
  rest.columns.size -= done;
  (group.cells > 1 ? gather_kernel : cells_kernel)(group.cell_bytes)(rest, pattern);
}

}  // namespace

TileKernel shuffle_kernel(int segment_count) {
  constexpr TileKernel kKernels[kMaxSegments] = {shuffle_rows<1>, shuffle_rows<2>, shuffle_rows<3>,
                                                 shuffle_rows<4>, shuffle_rows<5>, shuffle_rows<6>,
                                                 shuffle_rows<7>, shuffle_rows<8>};
  return kKernels[segment_count - 1];
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel shuffle_kernel(int segment_count) {
  return FOVEAL_DISPATCH(shuffle_kernel)(segment_count);
}

}  // namespace foveal::layout
#endif

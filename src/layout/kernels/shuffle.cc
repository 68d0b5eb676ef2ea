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

template <int kWindows, class D>
class Shuffler {
 public:
  explicit Shuffler(const Shuffle& shuffle) {
    for (int i = 0; i < kWindows; ++i) {
      const auto* picks = reinterpret_cast<const std::byte*>(shuffle.windows[i].picks.data());
      picks_[i] = load_blocks(D(), picks, picks);
      offsets_[i] = shuffle.windows[i].offset;
    }
  }

  // One block from `first` and, if the vector has room, one from `last`.
  HWY_INLINE void copy(std::byte* to, const std::byte* first, const std::byte* last) const {
    const D d;
    auto blocks = hn::Zero(d);
    for (int i = 0; i < kWindows; ++i) {
      const auto window = load_blocks(d, first + offsets_[i], last + offsets_[i]);
      blocks = hn::Or(blocks, hn::TableLookupBytesOr0(window, picks_[i]));
    }
    store(blocks, d, to);
  }

 private:
  hn::Vec<D> picks_[kWindows];
  std::int64_t offsets_[kWindows];
};

// Covers the first `count` columns of each row. Blocks are stored in ascending order, so each
// overwrites the bytes that the one before had to spare: five 3-byte pixels leave one.
template <int kWindows, class D>
void shuffle_columns(const Tile tile, const Shuffle& shuffle, std::int64_t count) {
  const Shuffler<kWindows, D> shuffler(shuffle);
  const std::int64_t step = shuffle.columns * (kLanes<D> / kBlockBytes);
  const std::int64_t to_last = (step - shuffle.columns) * tile.columns.from_stride;
  for (std::int64_t row = 0; row < tile.rows.size; ++row) {
    std::byte* to = tile.to + row * tile.rows.to_stride;
    const std::byte* from = tile.from + row * tile.rows.from_stride;
    const auto copy_at = [&](std::int64_t column) HWY_ATTR {
      const std::byte* source = from + column * tile.columns.from_stride;
      shuffler.copy(to + column * tile.columns.to_stride, source, source + to_last);
    };
    std::int64_t column = 0;
    for (; column + 2 * step < count; column += 2 * step) {
      // The processor's own prefetcher loses track at each new row.
      prefetch(from, column * tile.columns.from_stride + tile.rows.from_stride);
      copy_at(column);
      copy_at(column + step);
    }
    if (column + step < count) copy_at(column);
    copy_at(count - step);
  }
}

template <int kWindows>
void shuffle_rows(const Tile& tile, const Pattern& pattern) {
  const Shuffle& shuffle = pattern.shuffle;
  const Group& group = pattern.group;
  std::int64_t done = tile.columns.size - shuffle.margin;
  if (done < shuffle.columns) {
    done = 0;
  } else if (done >= 2 * shuffle.columns && shuffle.columns * group.bytes() == kBlockBytes) {
    shuffle_columns<kWindows, hn::ScalableTag<std::uint8_t>>(tile, shuffle, done);
  } else {
    shuffle_columns<kWindows, hn::Full128<std::uint8_t>>(tile, shuffle, done);
  }
  if (done == tile.columns.size) return;
  Tile rest = tile;
  rest.to += done * tile.columns.to_stride;
  rest.from += done * tile.columns.from_stride;
  rest.columns.size -= done;
  (group.cells > 1 ? gather_kernel : cells_kernel)(group.cell_bytes)(rest, pattern);
}

}  // namespace

TileKernel shuffle_kernel(int window_count) {
  constexpr TileKernel kKernels[kMaxWindows] = {shuffle_rows<1>, shuffle_rows<2>, shuffle_rows<3>,
                                                shuffle_rows<4>, shuffle_rows<5>, shuffle_rows<6>,
                                                shuffle_rows<7>, shuffle_rows<8>};
  return kKernels[window_count - 1];
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel shuffle_kernel(int window_count) {
  return FOVEAL_DISPATCH(shuffle_kernel)(window_count);
}

}  // namespace foveal::layout
#endif

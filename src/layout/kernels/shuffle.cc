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

// Blocks are stored in ascending order, so each overwrites the bytes that the one before had to
// spare. Five 3-byte pixels fill a block but for one byte.
template <int kWindows>
void shuffle_rows(const Tile& tile, const Pattern& pattern) {
  const hn::Full128<std::uint8_t> d;
  using Block = hn::Vec<decltype(d)>;
  const Tile local = tile;
  const Shuffle& shuffle = pattern.shuffle;
  const std::int64_t step = shuffle.columns;
  const std::int64_t covered = local.columns.size - shuffle.margin;
  const auto finish_rows = [&](std::int64_t first) {
    Tile rest = local;
    rest.to += first * local.columns.to_stride;
    rest.from += first * local.columns.from_stride;
    rest.columns.size -= first;
    const Group& group = pattern.group;
    (group.cells > 1 ? gather_kernel : cells_kernel)(group.cell_bytes)(rest, pattern);
  };
  if (covered < step) return finish_rows(0);

  Block picks[kWindows];
  std::int64_t offsets[kWindows];
  for (int i = 0; i < kWindows; ++i) {
    picks[i] = hn::LoadU(d, shuffle.windows[i].picks.data());
    offsets[i] = shuffle.windows[i].offset;
  }
  for (std::int64_t row = 0; row < local.rows.size; ++row) {
    std::byte* to = local.to + row * local.rows.to_stride;
    const std::byte* from = local.from + row * local.rows.from_stride;
    const auto copy_block = [&](std::int64_t column) HWY_ATTR {
      const std::byte* source = from + column * local.columns.from_stride;
      Block block = hn::TableLookupBytesOr0(load(d, source + offsets[0]), picks[0]);
      for (int i = 1; i < kWindows; ++i) {
        block = hn::Or(block, hn::TableLookupBytesOr0(load(d, source + offsets[i]), picks[i]));
      }
      store(block, d, to + column * local.columns.to_stride);
    };
    std::int64_t column = 0;
    for (; column + 2 * step < covered; column += 2 * step) {
      copy_block(column);
      copy_block(column + step);
    }
    if (column + step < covered) copy_block(column);
    copy_block(covered - step);
  }
  if (covered < local.columns.size) finish_rows(covered);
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

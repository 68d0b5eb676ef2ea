#include <cstdlib>
#include <cstring>

#include "core/prefetch.h"
#include "layout/kernels/kernels.h"

namespace foveal::layout {
namespace {

template <std::size_t kBytes>
struct ExactMove {
  static constexpr std::size_t kLeastBytes = kBytes;
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, kBytes); }
  std::size_t bytes;
};

// Two moves that overlap cover any size from kBytes to twice that.
template <std::size_t kBytes>
struct DoubleMove {
  static constexpr std::size_t kLeastBytes = kBytes;
  void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
  }
  std::size_t bytes;
};

struct AnyMove {
  static constexpr std::size_t kLeastBytes = 65;
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, bytes); }
  std::size_t bytes;
};

// The tile is copied to locals throughout, since a store of bytes could alias it.
template <class Move>
struct Cells {
  static void copy(const Tile& tile, const Pattern& pattern) {
    const Move move{static_cast<std::size_t>(pattern.group.cell_bytes)};
    Tile strip = tile;
    // Rows that share lines of the source must use each before its cache set overflows.
    const bool aliased = crowds_cache_sets(strip.columns.from_stride) && strip.rows.size > 1 &&
                         std::abs(strip.rows.from_stride) < std::abs(strip.columns.from_stride) &&
                         strip.rows.from_stride != 0;
    for (; aliased && strip.columns.size > kCacheWays; strip.columns.size -= kCacheWays) {
      copy_columns(move, strip, kCacheWays);
      strip.to += kCacheWays * strip.columns.to_stride;
      strip.from += kCacheWays * strip.columns.from_stride;
    }
    copy_columns(move, strip, strip.columns.size);
  }

  [[gnu::always_inline]] static void copy_columns(Move move, const Tile& tile, std::int64_t count) {
    const std::int64_t to_stride = tile.columns.to_stride;
    const std::int64_t from_stride = tile.columns.from_stride;
    // Wide cells are bound by memory, whose prefetcher loses track at each new row. Along a long
    // row it does better alone.
    const bool prefetches = Move::kLeastBytes >= 8 && count < 256;
    const std::int64_t ahead = tile.rows.from_stride;
    for (std::int64_t row = 0; row < tile.rows.size; ++row) {
      std::byte* to = tile.to + row * tile.rows.to_stride;
      const std::byte* from = tile.from + row * tile.rows.from_stride;
      std::int64_t left = count;
      for (; left > 4; left -= 4, to += 4 * to_stride, from += 4 * from_stride) {
        if (prefetches) prefetch<kSecondLevelCache>(from, ahead);
        for (int i = 0; i < 4; ++i) move(to + i * to_stride, from + i * from_stride);
        obscure(to, from);
      }
      for (int i = 0; i < 4 && i < left; ++i) move(to + i * to_stride, from + i * from_stride);
    }
  }
};

template <class Move>
struct Permute {
  static void copy(const Tile& tile, const Pattern& pattern) {
    const Group& rows = pattern.row_group;
    const Group& columns = pattern.group;
    const Move move{static_cast<std::size_t>(columns.cell_bytes)};
    std::byte* const to = tile.to;
    const std::byte* const from = tile.from;
    const std::int64_t row_count = tile.rows.size * rows.cells;
    const std::int64_t column_count = tile.columns.size * columns.cells;
    const auto copy_strip = [&]<int kWidth>(std::int64_t first) {
      std::byte* targets[kWidth];
      const std::byte* sources[kWidth];
      for (int i = 0; i < kWidth; ++i) {
        targets[i] = to + columns.to_offsets[first + i];
        sources[i] = from + columns.from_offsets[first + i];
      }
      for (std::int64_t row = 0; row < row_count; ++row) {
        const std::int64_t to_offset = rows.to_offsets[row];
        const std::int64_t from_offset = rows.from_offsets[row];
        for (int i = 0; i < kWidth; ++i) move(targets[i] + to_offset, sources[i] + from_offset);
      }
    };
    std::int64_t column = 0;
    for (; column + 4 <= column_count; column += 4) copy_strip.template operator()<4>(column);
    for (; column < column_count; ++column) copy_strip.template operator()<1>(column);
  }
};

// Goes along a few columns for each cell of the group, which keeps the offsets out of the inner
// loop while those columns stay in the cache.
template <class Move>
struct Gather {
  static void copy(const Tile& tile, const Pattern& pattern) {
    const Group& group = pattern.group;
    const Move move{static_cast<std::size_t>(group.cell_bytes)};
    const Tile local = tile;
    const std::int64_t count = local.columns.size;
    const int cells = group.cells;
    for (std::int64_t row = 0; row < local.rows.size; ++row) {
      std::int64_t column = 0;
      const auto copy_columns = [&]<int kWidth>() {
        for (; column + kWidth <= count; column += kWidth) {
          std::byte* to = local.to + row * local.rows.to_stride + column * local.columns.to_stride;
          const std::byte* from =
              local.from + row * local.rows.from_stride + column * local.columns.from_stride;
          for (int cell = 0; cell < cells; ++cell) {
            std::byte* target = to + group.to_offsets[cell];
            const std::byte* source = from + group.from_offsets[cell];
            for (int i = 0; i < kWidth; ++i) {
              move(target + i * local.columns.to_stride, source + i * local.columns.from_stride);
            }
          }
        }
      };
      copy_columns.template operator()<4>();
      copy_columns.template operator()<2>();
      copy_columns.template operator()<1>();
    }
  }
};

template <template <class> class Kernel>
TileKernel for_cell_size(std::int64_t bytes) {
  if (bytes == 1) return Kernel<ExactMove<1>>::copy;
  if (bytes == 2) return Kernel<ExactMove<2>>::copy;
  if (bytes == 3) return Kernel<DoubleMove<2>>::copy;
  if (bytes == 4) return Kernel<ExactMove<4>>::copy;
  if (bytes < 8) return Kernel<DoubleMove<4>>::copy;
  if (bytes == 8) return Kernel<ExactMove<8>>::copy;
  if (bytes < 16) return Kernel<DoubleMove<8>>::copy;
  if (bytes == 16) return Kernel<ExactMove<16>>::copy;
  if (bytes <= 32) return Kernel<DoubleMove<16>>::copy;
  if (bytes <= 64) return Kernel<DoubleMove<32>>::copy;
  return Kernel<AnyMove>::copy;
}

}  // namespace

TileKernel cells_kernel(std::int64_t cell_bytes) { return for_cell_size<Cells>(cell_bytes); }

TileKernel gather_kernel(std::int64_t cell_bytes) { return for_cell_size<Gather>(cell_bytes); }

TileKernel permute_cells_kernel(std::int64_t cell_bytes) {
  return for_cell_size<Permute>(cell_bytes);
}

}  // namespace foveal::layout

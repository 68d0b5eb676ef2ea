#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "layout/canonical.h"

// The CPU's copy kernels. A cell is a run of bytes that is dense on both sides, such as an element
// or a whole pixel. No kernel needs alignment, and each takes tiles of any size.
namespace foveal::layout {

inline constexpr std::int64_t kBlockBytes = 16;  // What one byte shuffle covers on every target.
inline constexpr int kMaxGroupCells = 128;
inline constexpr int kMaxSegments = 8;
// How many lines the first-level cache holds of those whose addresses are 4096 bytes apart.
inline constexpr std::int64_t kCacheWays = 8;

inline constexpr std::int64_t kMaxWovenRunBytes = 128;

// Whether addresses this far apart fall into only a few of that cache's sets.
inline bool crowds_cache_sets(std::int64_t stride) {
  constexpr std::int64_t kPeriod = 512;
  constexpr std::int64_t kDrift = 8;
  return std::abs(stride) >= kPeriod - kDrift &&
         (std::abs(stride) + kDrift) % kPeriod <= 2 * kDrift;
}

// Makes the compiler forget where a loop's pointers came from. GCC otherwise keeps one more for
// each access of an unrolled loop, and runs out of registers.
template <class To, class From>
[[gnu::always_inline]] inline void obscure(To*& to, From*& from) {
  asm("" : "+r"(to), "+r"(from));
}

struct Tile {
  std::byte* to;
  const std::byte* from;
  CopyAxis rows;
  CopyAxis columns;
};

// A few short axes laid flat, with the offsets of each of their cells.
struct Group {
  std::int64_t cell_bytes = 1;
  int cells = 1;
  std::array<std::int64_t, kMaxGroupCells> to_offsets;
  std::array<std::int64_t, kMaxGroupCells> from_offsets;

  std::int64_t bytes() const { return cells * cell_bytes; }

  void reset() {
    cells = 1;
    to_offsets[0] = from_offsets[0] = 0;
  }

  // Writes the offsets of `axis.size` groups in a row, without making them part of this one.
  void repeat_along(const CopyAxis& axis) {
    const auto inner = static_cast<std::size_t>(cells);
    for (std::size_t cell = inner; cell < inner * static_cast<std::size_t>(axis.size); ++cell) {
      to_offsets[cell] = to_offsets[cell - inner] + axis.to_stride;
      from_offsets[cell] = from_offsets[cell - inner] + axis.from_stride;
    }
  }

  void add_outer(const CopyAxis& axis) {
    repeat_along(axis);
    cells *= static_cast<int>(axis.size);
  }
};

// Builds a block of the target, `columns` whole groups, from 16-byte segments of the source.
struct Shuffle {
  struct Segment {
    std::int64_t offset;
    // For each byte of the block, its place in this segment, or 0x80 if it is in another.
    std::array<std::uint8_t, kBlockBytes> picks;
  };

  std::int64_t columns = 0;
  // How many more columns a row must have for the block and the segments to stay within it.
  std::int64_t margin = 0;
  int segment_count = 0;
  std::array<Segment, kMaxSegments> segments;
};

struct Pattern {
  Group group;  // What each column of a tile holds; one cell unless the kernel says otherwise.
  Group row_group;
  Shuffle shuffle;
};

using TileKernel = void (*)(const Tile&, const Pattern&);

// Each of these returns the kernel for the active SIMD target.

// Any strides, and cells of any size.
TileKernel cells_kernel(std::int64_t cell_bytes);
// The same for groups of several cells.
TileKernel gather_kernel(std::int64_t cell_bytes);
// Columns are consecutive bytes on both sides. Non-temporal stores write past the caches.
TileKernel rows_kernel(bool non_temporal);
// Columns are dense in the target and one cell, of 1, 2, 4, 8 or 16 bytes, in the source.
TileKernel fill_kernel(std::int64_t cell_bytes);
// Columns are groups, and dense in the target.
TileKernel shuffle_kernel(int segment_count);
// Rows are 2 to 4 channels, and columns are pixels. Cells have 1, 2, 4 or 8 bytes. Interleaving
// packs dense planes into dense pixels.
TileKernel interleave_kernel(std::int64_t cell_bytes, std::int64_t channels, bool non_temporal);
TileKernel deinterleave_kernel(std::int64_t cell_bytes, std::int64_t channels);
// Rows are dense in the source and columns in the target. Cells have 1, 2, 3, 4 or 8 bytes.
TileKernel transpose_kernel(std::int64_t cell_bytes);
// Rows and columns are both groups, whose offsets are repeated through a whole tile. The first
// takes any strides, and the second what transpose_kernel does.
TileKernel permute_cells_kernel(std::int64_t cell_bytes);
TileKernel permute_kernel(std::int64_t cell_bytes);

// A transpose of cells of 1, 2, 4 or 8 bytes with non-temporal stores, to a target whose rows are
// whole cache lines, at most kMaxWovenRunBytes. A column must be a line or more. It prefetches
// `next`.
using WeaveKernel = void (*)(const Tile& tile, const Tile& next, std::byte* stage);
WeaveKernel weave_kernel(std::int64_t cell_bytes);
std::int64_t weave_stage_bytes(std::int64_t rows, std::int64_t columns, std::int64_t cell_bytes);

// The ends of a tile's rows that move back to the start of their cache line in the target.
struct AlignedEnds {
  bool first = false;
  bool last = false;
};

// Copies the dense rows of a tile that was built in scratch memory. Meanwhile it prefetches the
// source of `next`, column by column, so that reading and writing overlap.
void flush_tile(const Tile& tile, const Tile& next, bool non_temporal, AlignedEnds aligned);
// Orders a thread's non-temporal stores before whatever it does next.
void fence_non_temporal_stores();

}  // namespace foveal::layout

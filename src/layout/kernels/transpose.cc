#include <algorithm>

#include "layout/kernels/kernels.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/transpose.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"
#include "simd/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

using simd::HWY_NAMESPACE::interleave_blocks;

constexpr std::int64_t kAliasedBytes = 256;

// Where the lines of a patch start: at a stride, or at offsets from a table.
template <class Byte>
struct Strided {
  Byte* operator[](std::int64_t line) const { return start + line * stride; }
  Byte* start;
  std::int64_t stride;
};

template <class Byte>
struct Listed {
  Byte* operator[](std::int64_t line) const { return start + offsets[line]; }
  Byte* start;
  const std::int64_t* offsets;
};

// A patch is as many cells as are transposed in registers at once.
template <class D>
struct Patch {
  static constexpr std::int64_t kColumns = kLanes<D>;
  static constexpr int kRows = std::min<int>(kColumns, kBlockBytes / sizeof(hn::TFromD<D>));

  template <template <class> class Lines>
  static HWY_INLINE void copy(Lines<std::byte> to, Lines<const std::byte> from) {
    const D d;
    hn::Vec<D> v[kRows];
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      v[i] = load_blocks(d, from[i], from[kColumns - kRows + i]);
    }
    interleave_blocks(d, v);
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) store(v[i], d, to[i]);
  }
};

// Cells of 3 bytes, padded to 4 in registers. Four of them are moved as bytes 0-7 and 4-11.
struct RgbPatch {
  static constexpr std::int64_t kColumns = 4;
  static constexpr int kRows = 4;

  template <template <class> class Lines>
  static HWY_INLINE void copy(Lines<std::byte> to, Lines<const std::byte> from) {
    alignas(16) static constexpr std::uint8_t kPad[] = {0, 1, 2,  0, 3,  4,  5,  0,
                                                        6, 7, 12, 0, 13, 14, 15, 0};
    alignas(16) static constexpr std::uint8_t kPack[] = {0, 1, 2, 4, 5,  6,  8,  9,
                                                         5, 6, 8, 9, 10, 12, 13, 14};
    const hn::Full128<std::uint32_t> d;
    const hn::Full128<std::uint8_t> bytes;
    const hn::Half<decltype(bytes)> half;
    hn::Vec<decltype(d)> v[kRows];
    for (int i = 0; i < kRows; ++i) {
      const std::byte* source = from[i];
      const auto packed = hn::Combine(bytes, load(half, source + 4), load(half, source));
      v[i] = hn::BitCast(d, hn::TableLookupBytes(packed, hn::Load(bytes, kPad)));
    }
    interleave_blocks(d, v);
    for (int i = 0; i < kRows; ++i) {
      const auto packed = hn::TableLookupBytes(hn::BitCast(bytes, v[i]), hn::Load(bytes, kPack));
      store(hn::LowerHalf(half, packed), half, to[i]);
      store(hn::UpperHalf(half, packed), half, to[i] + 4);
    }
  }
};

// Patches at the edges overlap the rest.
template <class Patch>
HWY_INLINE void transpose_strip(std::byte* to, const std::byte* from, const CopyAxis& rows,
                                std::int64_t from_stride) {
  for (std::int64_t next = 0; next < rows.size; next += Patch::kRows) {
    const std::int64_t row = std::min(next, rows.size - Patch::kRows);
    Patch::template copy<Strided>({to + row * rows.to_stride, rows.to_stride},
                                  {from + row * rows.from_stride, from_stride});
  }
}

// A patch reads a quarter of each of its source lines. With a stride that sends more of them to one
// cache set than it holds, each would be fetched four times, so they are first copied whole.
template <class Patch>
HWY_INLINE void transpose_aliased_strip(std::byte* to, const std::byte* from, const CopyAxis& rows,
                                        std::int64_t from_stride) {
  constexpr std::int64_t kPitch = kAliasedBytes + 64;
  const hn::ScalableTag<std::uint8_t> d;
  alignas(64) std::byte lines[Patch::kColumns * kPitch];
  const CopyAxis part{kAliasedBytes / rows.from_stride, rows.to_stride, rows.from_stride};
  for (std::int64_t next = 0; next < rows.size; next += part.size) {
    const std::int64_t row = std::min(next, rows.size - part.size);
    for (std::int64_t column = 0; column < Patch::kColumns; ++column) {
      const std::byte* source = from + row * rows.from_stride + column * from_stride;
      for (std::int64_t i = 0; i < kAliasedBytes; i += kLanes<decltype(d)>) {
        store(load(d, source + i), d, lines + column * kPitch + i);
      }
    }
    transpose_strip<Patch>(to + row * rows.to_stride, lines, part, kPitch);
  }
}

// Each covers a tile with the first of the patches that fits.
template <class First, class... Smaller>
struct Transpose {
  static void copy(const Tile& tile, const Pattern& pattern) {
    const auto [target, source, rows, columns] = tile;
    if (rows.size < First::kRows || columns.size < First::kColumns) {
      if constexpr (sizeof...(Smaller) > 0) return Transpose<Smaller...>::copy(tile, pattern);
      return cells_kernel(pattern.group.cell_bytes)(tile, pattern);
    }
    const bool aliased = First::kColumns > kCacheWays && crowds_cache_sets(columns.from_stride) &&
                         rows.size * rows.from_stride >= kAliasedBytes;
    for (std::int64_t next = 0; next < columns.size; next += First::kColumns) {
      const std::int64_t column = std::min(next, columns.size - First::kColumns);
      std::byte* to = target + column * columns.to_stride;
      const std::byte* from = source + column * columns.from_stride;
      if (aliased) {
        transpose_aliased_strip<First>(to, from, rows, columns.from_stride);
      } else {
        transpose_strip<First>(to, from, rows, columns.from_stride);
      }
    }
  }
};

template <class First, class... Smaller>
struct Permute {
  static void copy(const Tile& tile, const Pattern& pattern) {
    const std::int64_t cell = pattern.group.cell_bytes;
    const std::int64_t rows = tile.rows.size * pattern.row_group.cells;
    const std::int64_t columns = tile.columns.size * pattern.group.cells;
    if (rows < First::kRows || columns < First::kColumns) {
      if constexpr (sizeof...(Smaller) > 0) return Permute<Smaller...>::copy(tile, pattern);
      return permute_cells_kernel(cell)(tile, pattern);
    }
    for (std::int64_t next = 0; next < columns; next += First::kColumns) {
      const std::int64_t column = std::min(next, columns - First::kColumns);
      std::byte* to = tile.to + column * cell;
      const std::byte* from = tile.from;
      for (std::int64_t next_row = 0; next_row < rows; next_row += First::kRows) {
        const std::int64_t row = std::min(next_row, rows - First::kRows);
        First::template copy<Listed>(
            {to, pattern.row_group.to_offsets.data() + row},
            {from + row * cell, pattern.group.from_offsets.data() + column});
      }
    }
  }
};

template <template <class...> class Kernel, class T>
TileKernel for_lane() {
  using Wide = Patch<hn::ScalableTag<T>>;
  using Square = Patch<hn::Full128<T>>;
  if constexpr (sizeof(T) <= 2) {
    return Kernel<Wide, Square, Patch<hn::Full64<T>>>::copy;
  } else {
    return Kernel<Wide, Square>::copy;
  }
}

template <template <class...> class Kernel>
TileKernel for_cell_size(std::int64_t bytes) {
  if (bytes == 1) return for_lane<Kernel, std::uint8_t>();
  if (bytes == 2) return for_lane<Kernel, std::uint16_t>();
  if (bytes == 3) return Kernel<RgbPatch>::copy;
  if (bytes == 4) return for_lane<Kernel, std::uint32_t>();
  return for_lane<Kernel, std::uint64_t>();
}

}  // namespace

TileKernel transpose_kernel(std::int64_t cell_bytes) {
  return for_cell_size<Transpose>(cell_bytes);
}

TileKernel permute_kernel(std::int64_t cell_bytes) { return for_cell_size<Permute>(cell_bytes); }

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel transpose_kernel(std::int64_t cell_bytes) {
  return FOVEAL_DISPATCH(transpose_kernel)(cell_bytes);
}

TileKernel permute_kernel(std::int64_t cell_bytes) {
  return FOVEAL_DISPATCH(permute_kernel)(cell_bytes);
}

}  // namespace foveal::layout
#endif

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "layout/kernels/kernels.h"
#include "layout/kernels/source_prefetcher.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/rows.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<std::uint8_t>;
using Block = hn::Full128<std::uint8_t>;

constexpr std::int64_t kLine = kCacheLineBytes;

HWY_INLINE std::int64_t misalignment(const std::byte* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

HWY_INLINE void copy_line(std::byte* to, const std::byte* from) {
  const Bytes d;
  hn::Vec<Bytes> line[kLine / kLanes<Bytes>];
  for (std::int64_t i = 0; i < std::ssize(line); ++i) line[i] = load(d, from + i * kLanes<Bytes>);
  for (std::int64_t i = 0; i < std::ssize(line); ++i) store(line[i], d, to + i * kLanes<Bytes>);
}

constexpr auto kNothing = [](auto... /*line*/) {};

// Calls each_line(to, from) about once for each cache line that it writes.
template <bool kNonTemporal, class EachLine>
HWY_INLINE void copy_run(std::byte* to, const std::byte* from, std::int64_t bytes,
                         const EachLine& each_line) {
  if (bytes < kLine) {
    each_line(to, from);
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
    return;
  }
  const auto head = (kLine - misalignment(to)) % kLine;
  // A line that gets both plain and non-temporal stores is slow, so there the ends must be exact.
  if (head > 0) {
    each_line(to, from);
    kNonTemporal ? static_cast<void>(std::memcpy(to, from, head)) : copy_line(to, from);
  }
  std::int64_t done = head;
#pragma GCC unroll 2
  for (; done + kLine <= bytes; done += kLine) {
    each_line(to + done, from + done);
    kNonTemporal ? copy_line_non_temporal(to + done, from + done)
                 : copy_line(to + done, from + done);
  }
  if (done == bytes) return;
  kNonTemporal ? static_cast<void>(std::memcpy(to + done, from + done, bytes - done))
               : copy_line(to + bytes - kLine, from + bytes - kLine);
}

template <bool kNonTemporal, class EachLine>
HWY_INLINE void copy_runs(const Tile tile, const EachLine& each_line, AlignedEnds aligned = {}) {
  constexpr std::int64_t kRowsAhead = 8;
  const std::int64_t bytes = tile.columns.size;
  for (std::int64_t row = 0; row < tile.rows.size; ++row) {
    if (kNonTemporal) {
      // The lines at a run's ends are read before they are written.
      const std::byte* later =
          tile.to + std::min(row + kRowsAhead, tile.rows.size - 1) * tile.rows.to_stride;
      if (!aligned.first && misalignment(later) != 0) prefetch(later, 0);
      if (!aligned.last && misalignment(later + bytes) != 0) prefetch(later, bytes);
    }
    std::byte* to = tile.to + row * tile.rows.to_stride;
    const std::int64_t begin = aligned.first ? -misalignment(to) : 0;
    const std::int64_t end = bytes - (aligned.last ? misalignment(to + bytes) : 0);
    copy_run<kNonTemporal>(to + begin, tile.from + row * tile.rows.from_stride + begin, end - begin,
                           each_line);
  }
}

// Too short to repay aligning the stores.
void copy_short_rows(const Tile tile) {
  constexpr std::int64_t kRowsAhead = 8;
  const std::int64_t last = tile.columns.size - kLine;
  for (std::int64_t row = 0; row < tile.rows.size; ++row) {
    std::byte* to = tile.to + row * tile.rows.to_stride;
    const std::byte* from = tile.from + row * tile.rows.from_stride;
    prefetch(from, kRowsAhead * tile.rows.from_stride);
    for (std::int64_t done = 0; done < last; done += kLine) copy_line(to + done, from + done);
    copy_line(to + last, from + last);
  }
}

// Not memcpy: on some processors its string instruction is ten times slower when the target lies
// just ahead of the source within a page, as it often does between two large allocations.
template <bool kNonTemporal>
void copy_rows(const Tile& tile, const Pattern& /*pattern*/) {
  constexpr std::int64_t kAhead = 2048;
  const std::int64_t bytes = tile.columns.size;
  if (bytes >= kLine && bytes < 4 * kLine) return copy_short_rows(tile);
  if (!kNonTemporal || bytes < 8 * kAhead) return copy_runs<kNonTemporal>(tile, kNothing);
  copy_runs<kNonTemporal>(tile, [&](std::byte* /*to*/, const std::byte* from) {
    prefetch<kSecondLevelCache>(from, kAhead);
  });
}

template <class D>
HWY_INLINE void fill_run(hn::Vec<D> cells, D d, std::byte* to, std::int64_t bytes) {
#pragma GCC unroll 2
  for (std::int64_t i = 0; i + kLanes<D> < bytes; i += kLanes<D>) store(cells, d, to + i);
  store(cells, d, to + bytes - kLanes<D>);
}

template <std::size_t kCellBytes>
HWY_INLINE hn::Vec<Bytes> repeat_cell(const std::byte* from) {
  if constexpr (kCellBytes == kBlockBytes) {
    return load_blocks(Bytes(), from, from);
  } else {
    hwy::UnsignedFromSize<kCellBytes> cell = 0;
    std::memcpy(&cell, from, kCellBytes);
    return hn::BitCast(Bytes(), hn::Set(hn::ScalableTag<decltype(cell)>(), cell));
  }
}

template <std::size_t kCellBytes>
void fill_rows(const Tile& tile, const Pattern& pattern) {
  const Tile local = tile;
  const std::int64_t bytes = local.columns.size * kCellBytes;
  if (bytes < kBlockBytes) return cells_kernel(kCellBytes)(tile, pattern);
  for (std::int64_t row = 0; row < local.rows.size; ++row) {
    std::byte* to = local.to + row * local.rows.to_stride;
    const auto cells = repeat_cell<kCellBytes>(local.from + row * local.rows.from_stride);
    if (bytes >= kLanes<Bytes>) {
      fill_run(cells, Bytes(), to, bytes);
    } else {
      alignas(HWY_MAX_BYTES) std::byte spilled[kLanes<Bytes>];
      store(cells, Bytes(), spilled);
      fill_run(load(Block(), spilled), Block(), to, bytes);
    }
  }
}

}  // namespace

TileKernel rows_kernel(bool non_temporal) {
  return non_temporal ? copy_rows<true> : copy_rows<false>;
}

TileKernel fill_kernel(std::int64_t cell_bytes) {
  constexpr TileKernel kKernels[] = {fill_rows<1>, fill_rows<2>, fill_rows<4>, fill_rows<8>,
                                     fill_rows<16>};
  return kKernels[std::countr_zero(static_cast<std::uint64_t>(cell_bytes))];
}

void flush_tile(const Tile& tile, const Tile& next, bool non_temporal, AlignedEnds aligned) {
  SourcePrefetcher prefetcher(next);
  if (non_temporal)
    return copy_runs<true>(
        tile, [&](auto... /*line*/) { prefetcher.advance(); }, aligned);
  const std::int64_t ahead = 2 * tile.rows.to_stride;
  copy_runs<false>(tile, [&](const std::byte* to, const std::byte* /*from*/) {
    prefetch(to, ahead);
    prefetcher.advance();
  });
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel rows_kernel(bool non_temporal) { return FOVEAL_DISPATCH(rows_kernel)(non_temporal); }

TileKernel fill_kernel(std::int64_t cell_bytes) { return FOVEAL_DISPATCH(fill_kernel)(cell_bytes); }

void flush_tile(const Tile& tile, const Tile& next, bool non_temporal, AlignedEnds aligned) {
  FOVEAL_DISPATCH(flush_tile)(tile, next, non_temporal, aligned);
}

void fence_non_temporal_stores() { hwy::FlushStream(); }

}  // namespace foveal::layout
#endif

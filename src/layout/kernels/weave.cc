#include <algorithm>

#include "core/arithmetic.h"
#include "layout/kernels/kernels.h"
#include "layout/kernels/source_prefetcher.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/weave.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"
#include "simd/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLine = kCacheLineBytes;

// A transpose in two halves, each of which touches memory in the order that memory likes best. The
// first reads a few columns at a time, from end to end, and interleaves them into a braid. The
// second writes one row after another, with a piece from each braid.
template <class T>
class Weave {
 public:
  static void copy(const Tile& tile, const Tile& next, std::byte* stage) {
    const Weave weave(tile, stage);
    weave.braid_columns();
    weave.store_rows(next);
  }

 private:
  using D = hn::ScalableTag<T>;

  static constexpr std::int64_t kCell = sizeof(T);
  static constexpr std::int64_t kVector = kLanes<D> * kCell;
  static constexpr std::int64_t kBlockRows = kBlockBytes / kCell;
  // More columns could push each other out of the first-level cache.
  static constexpr std::int64_t kStrands = std::min(kBlockRows, kCacheWays);
  // The rows that share a block of a braid: two of bytes, else one.
  static constexpr std::int64_t kPieces = kBlockRows / kStrands;

  Weave(const Tile& tile, std::byte* stage)
      : tile_(tile),
        stage_(stage),
        pitch_(round_up(round_up(tile.rows.size, kLanes<D>) * kCell * kStrands, 2 * kLine) + kLine),
        row_bytes_(tile.columns.size * kCell) {}

  // The last vector's rows overlap those before them.
  std::int64_t first_row(std::int64_t next) const {
    return std::min(next, tile_.rows.size - kLanes<D>);
  }

  HWY_INLINE void braid_columns() const {
    const D d;
    const std::int64_t stride = tile_.columns.from_stride;
    for (std::int64_t braid = 0; braid < tile_.columns.size / kStrands; ++braid) {
      std::byte* to = stage_ + braid * pitch_;
      for (std::int64_t row = 0; row < tile_.rows.size; row += kLanes<D>) {
        const std::byte* from = tile_.from + braid * kStrands * stride + first_row(row) * kCell;
        obscure(to, from);
        hn::Vec<D> strands[kStrands];
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < kStrands; ++i) strands[i] = load(d, from + i * stride);
        simd::HWY_NAMESPACE::interleave_blocks(d, strands);
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < kStrands; ++i, to += kVector) store(strands[i], d, to);
      }
    }
  }

  HWY_INLINE void store_rows(const Tile& next) const {
    SourcePrefetcher prefetcher(next);
    const std::byte* vectors = stage_;
    for (std::int64_t row = 0; row < tile_.rows.size; row += kLanes<D>) {
      std::byte* to = tile_.to + first_row(row) * tile_.rows.to_stride;
#pragma GCC unroll 1
      for (std::int64_t i = 0; i < kLanes<D> / kPieces; ++i) {
        store_pieces(to, vectors + i % kStrands * kVector + i / kStrands * kBlockBytes, prefetcher);
        to += kPieces * tile_.rows.to_stride;
      }
      vectors += kStrands * kVector;
    }
  }

  // Writes the rows that the block at `from` has a piece of.
  HWY_INLINE void store_pieces(std::byte* to, const std::byte* from,
                               SourcePrefetcher& prefetcher) const {
    const hn::ScalableTag<std::uint64_t> d;
    // Non-temporal stores to two rows in turn would take three times as long, so the second waits
    // here.
    alignas(kLine) std::byte second[kMaxWovenRunBytes];
    for (std::int64_t line = 0; line < row_bytes_; line += kLine) {
      prefetcher.advance();
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kLine; part += kVector) {
        auto pieces = load_blocks(d, from, from + (kVector / kBlockBytes - 1) * kPieces * pitch_);
        if constexpr (kPieces == 2) {
          const auto odd = load_blocks(d, from + pitch_, from + (kVector / 8 - 1) * pitch_);
          store(hn::InterleaveUpper(d, pieces, odd), d, second + line + part);
          pieces = hn::InterleaveLower(d, pieces, odd);
        }
        store_non_temporal(pieces, d, to + line + part);
        from += kVector / kBlockBytes * kPieces * pitch_;
        obscure(to, from);
      }
    }
    if constexpr (kPieces == 2) {
      for (std::int64_t line = 0; line < row_bytes_; line += kLine) {
        prefetcher.advance();
        copy_line_non_temporal(to + tile_.rows.to_stride + line, second + line);
      }
    }
  }

  Tile tile_;
  std::byte* stage_;
  std::int64_t pitch_;
  std::int64_t row_bytes_;
};

}  // namespace

WeaveKernel weave_kernel(std::int64_t cell_bytes) {
  if (cell_bytes == 1) return Weave<std::uint8_t>::copy;
  if (cell_bytes == 2) return Weave<std::uint16_t>::copy;
  return cell_bytes == 4 ? Weave<std::uint32_t>::copy : Weave<std::uint64_t>::copy;
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

WeaveKernel weave_kernel(std::int64_t cell_bytes) {
  return FOVEAL_DISPATCH(weave_kernel)(cell_bytes);
}

std::int64_t weave_stage_bytes(std::int64_t rows, std::int64_t columns, std::int64_t cell_bytes) {
  // Each braid is rounded up to whole vectors and to an odd number of lines.
  constexpr std::int64_t kLine = kCacheLineBytes;
  return columns * (rows * cell_bytes + kLine) + divide_up(columns * cell_bytes, 8) * 3 * kLine;
}

}  // namespace foveal::layout
#endif

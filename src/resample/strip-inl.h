// Transposes between a strip of rows, one per lane, and its columns, one per vector.

#if defined(FOVEAL_RESAMPLE_STRIP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_RESAMPLE_STRIP_INL_H_
#undef FOVEAL_RESAMPLE_STRIP_INL_H_
#else
#define FOVEAL_RESAMPLE_STRIP_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "simd/shuffle-inl.h"
#include "simd/width.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::resample::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

template <class T>
constexpr std::int64_t kLanes = HWY_LANES(T);
static_assert(kLanes<float> <= simd::kDefaultLanes<float>, "A strip has a row for each lane");
static_assert(kLanes<float> <= 8, "A tile is transposed as one block of 16 bytes, or as two");

// Shuffles work within blocks of 16 bytes, so a tile is that wide.
template <class T>
constexpr std::int64_t kTileWidth = 16 / sizeof(T);

template <class T>
using VectorTile = hn::Vec<hn::ScalableTag<T>>[kTileWidth<T>];

template <class T>
HWY_INLINE void read_tile(const T* const* rows, std::int64_t x, T* HWY_RESTRICT columns) {
  const hn::ScalableTag<T> d;
  const hn::Full128<T> block;
  VectorTile<T> tile;
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kTileWidth<T>; ++i) {
    if constexpr (kLanes<T> == kTileWidth<T>) {
      tile[i] = hn::LoadU(block, rows[i] + x);
    } else {
      tile[i] = hn::Combine(d, hn::LoadU(block, rows[i + kTileWidth<T>] + x),
                            hn::LoadU(block, rows[i] + x));
    }
  }
  simd::HWY_NAMESPACE::interleave_blocks(d, tile);
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kTileWidth<T>; ++i) hn::Store(tile[i], d, columns + i * kLanes<T>);
}

template <class T>
HWY_INLINE void write_tile(const T* HWY_RESTRICT columns, T* const* rows, std::int64_t x) {
  const hn::ScalableTag<T> d;
  const hn::Full128<T> block;
  VectorTile<T> tile;
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kTileWidth<T>; ++i) tile[i] = hn::Load(d, columns + i * kLanes<T>);
  simd::HWY_NAMESPACE::interleave_blocks(d, tile);
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kTileWidth<T>; ++i) {
    if constexpr (kLanes<T> == kTileWidth<T>) {
      hn::StoreU(tile[i], block, rows[i] + x);
    } else {
      hn::StoreU(hn::LowerHalf(block, tile[i]), block, rows[i] + x);
      hn::StoreU(hn::UpperHalf(block, tile[i]), block, rows[i + kTileWidth<T>] + x);
    }
  }
}

// The hardware cannot follow as many rows as a vector has bytes. Four tiles share a line, so each
// asks for a later line of a quarter of the rows.
template <class T>
HWY_INLINE void prefetch_quarter(const T* const* rows, std::int64_t x, std::int64_t quarter) {
  constexpr std::int64_t kAhead = 4 * kCacheLineBytes;
  constexpr std::int64_t kRows = kLanes<T> / 4;
  for (std::int64_t i = 0; i < kRows; ++i) prefetch(rows[quarter * kRows + i] + x, kAhead);
}

// Vector i of `columns` gets sample first + i of each row, for i below `count`.
template <class T>
HWY_NOINLINE void rows_to_columns(const T* const* rows, std::int64_t first, std::int64_t count,
                                  T* HWY_RESTRICT columns) {
  if (count < kTileWidth<T>) {
    for (std::int64_t i = 0; i < count; ++i) {
      for (std::int64_t lane = 0; lane < kLanes<T>; ++lane) *columns++ = rows[lane][first + i];
    }
    return;
  }
  constexpr bool kHasManyRows = 8 < kLanes<T>;
  // The last tile overlaps the one before it.
  for (std::int64_t next = 0; next < count; next += kTileWidth<T>) {
    const std::int64_t i = std::min(next, count - kTileWidth<T>);
    if constexpr (kHasManyRows) prefetch_quarter(rows, first + i, next / kTileWidth<T> % 4);
    read_tile(rows, first + i, columns + i * kLanes<T>);
  }
}

template <class T>
HWY_NOINLINE void columns_to_rows(const T* HWY_RESTRICT columns, std::int64_t count, T* const* rows,
                                  std::int64_t first) {
  if (count < kTileWidth<T>) {
    for (std::int64_t i = 0; i < count; ++i) {
      for (std::int64_t lane = 0; lane < kLanes<T>; ++lane) rows[lane][first + i] = *columns++;
    }
    return;
  }
  for (std::int64_t next = 0; next < count; next += kTileWidth<T>) {
    const std::int64_t i = std::min(next, count - kTileWidth<T>);
    write_tile(columns + i * kLanes<T>, rows, first + i);
  }
}

}  // namespace
}  // namespace foveal::resample::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "layout/kernels/line_shuffle.h"

#include <algorithm>
#include <span>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/line_shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
namespace {

constexpr std::int64_t kLine = kCacheLineBytes;

// Offsets in the source, from `begin` up to `end`.
struct Extent {
  std::int64_t begin, end;
};

Extent extent_of(const Group& group, std::int64_t columns, std::int64_t stride) {
  const auto [least, most] = std::ranges::minmax(std::span(group.from_offsets).first(group.cells));
  const std::int64_t last = (columns - 1) * stride;
  return {least + std::min<std::int64_t>(last, 0),
          most + std::max<std::int64_t>(last, 0) + group.cell_bytes};
}

// The most that a line touches. It may begin at the last byte of one.
std::int64_t columns_in_line(const Group& group) { return (kLine - 2) / group.bytes() + 2; }

HWY_INLINE __mmask64 first_bytes(std::int64_t count) {
  return _bzhi_u64(~0ULL, std::clamp<std::int64_t>(count, 0, kLine));
}

template <bool kNonTemporal>
void shuffle_lines(const Tile& given, const Pattern& pattern) {
  constexpr std::int64_t kAhead = 1024;
  const Tile tile = given;  // The stores cannot change this copy.
  const Group& group = pattern.group;
  const std::int64_t group_bytes = group.bytes();
  const std::int64_t stride = tile.columns.from_stride;
  const Extent row = extent_of(group, tile.columns.size, stride);
  const std::int64_t first_window = extent_of(group, columns_in_line(group), stride).begin;

  // Each byte's place in the window. A line that begins within a column skips some of these.
  std::uint8_t picks[kLine + 2 * kBlockBytes];
  std::uint8_t* pick = picks;
  for (std::int64_t column = 0; column < columns_in_line(group); ++column) {
    for (const std::int64_t offset : std::span(group.from_offsets).first(group.cells)) {
      for (std::int64_t byte = 0; byte < group.cell_bytes; ++byte)
        *pick++ = static_cast<std::uint8_t>(column * stride + offset + byte - first_window);
    }
  }

  const std::int64_t whole_step = kLine / group_bytes * stride;
  const std::int64_t spare = kLine % group_bytes;
  const std::int64_t along = stride > 0 ? kAhead : -kAhead;
  const std::int64_t ahead = tile.rows.size > 1 ? tile.rows.from_stride : along;
  for (std::int64_t y = 0; y < tile.rows.size; ++y) {
    const std::byte* from = tile.from + y * tile.rows.from_stride;
    std::byte* to = tile.to + y * tile.rows.to_stride;
    std::byte* const end = to + tile.columns.size * group_bytes;
    std::int64_t window = first_window;
    std::int64_t phase = 0;
    while (to < end) {
      // Masks keep the ends of a row from touching what lies beyond them.
      const auto load = [&](std::int64_t at) HWY_ATTR {
        const __mmask64 inside = first_bytes(row.end - at) & ~first_bytes(row.begin - at);
        return _mm512_maskz_loadu_epi8(inside, address_past(from, at));
      };
      const auto misalignment =
          static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % kLine);
      const std::int64_t count = std::min(kLine - misalignment, end - to);
      _mm512_mask_storeu_epi8(
          to, first_bytes(count),
          _mm512_permutex2var_epi8(load(window), _mm512_loadu_si512(picks + phase),
                                   load(window + kLine)));
      to += count;
      window += (phase + count) / group_bytes * stride;
      phase = (phase + count) % group_bytes;

      for (; end - to >= kLine && window >= row.begin && window + 2 * kLine <= row.end;
           to += kLine) {
        prefetch<kSecondLevelCache>(from, window + ahead);
        const __m512i line = _mm512_permutex2var_epi8(_mm512_loadu_si512(from + window),
                                                      _mm512_loadu_si512(picks + phase),
                                                      _mm512_loadu_si512(from + window + kLine));
        kNonTemporal ? _mm512_stream_si512(reinterpret_cast<__m512i*>(to), line)
                     : _mm512_store_si512(to, line);
        const bool carries = (phase += spare) >= group_bytes;
        phase -= carries ? group_bytes : 0;
        window += whole_step + (carries ? stride : 0);
      }
    }
  }
}

}  // namespace

TileKernel line_shuffle_kernel(const Group& group, const CopyAxis& columns, bool non_temporal) {
  constexpr std::int64_t kLeastRowBytes = 16 * kLine;
  const Extent window = extent_of(group, columns_in_line(group), columns.from_stride);
  if (window.end - window.begin > 2 * kLine || columns.size * group.bytes() < kLeastRowBytes)
    return nullptr;
  return non_temporal ? shuffle_lines<true> : shuffle_lines<false>;
}
#else
TileKernel line_shuffle_kernel(const Group& /*group*/, const CopyAxis& /*columns*/,
                               bool /*non_temporal*/) {
  return nullptr;
}
#endif

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel line_shuffle_kernel(const Group& group, const CopyAxis& columns, bool non_temporal) {
  return FOVEAL_DISPATCH_AVX512(line_shuffle_kernel)(group, columns, non_temporal);
}

}  // namespace foveal::layout
#endif

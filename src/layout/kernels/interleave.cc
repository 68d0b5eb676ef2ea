#include <algorithm>

#include "layout/kernels/kernels.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/kernels/interleave.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

template <class T, int kChannels>
struct Interleave {
  using D = hn::ScalableTag<T>;

  static HWY_INLINE void copy(std::byte* to, const std::byte* from, const CopyAxis& channels) {
    const D d;
    T* pixels = reinterpret_cast<T*>(to);
    hn::Vec<D> v[kChannels];
    for (int c = 0; c < kChannels; ++c) v[c] = load(d, from + c * channels.from_stride);
    if constexpr (kChannels == 2) hn::StoreInterleaved2(v[0], v[1], d, pixels);
    if constexpr (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, pixels);
    if constexpr (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, pixels);
  }
};

template <class T, int kChannels>
struct Deinterleave {
  using D = hn::ScalableTag<T>;

  static HWY_INLINE void copy(std::byte* to, const std::byte* from, const CopyAxis& channels) {
    const D d;
    const T* pixels = reinterpret_cast<const T*>(from);
    hn::Vec<D> v[kChannels];
    if constexpr (kChannels == 2) hn::LoadInterleaved2(d, pixels, v[0], v[1]);
    if constexpr (kChannels == 3) hn::LoadInterleaved3(d, pixels, v[0], v[1], v[2]);
    if constexpr (kChannels == 4) hn::LoadInterleaved4(d, pixels, v[0], v[1], v[2], v[3]);
    for (int c = 0; c < kChannels; ++c) store(v[c], d, to + c * channels.to_stride);
  }
};

template <class Step>
void copy_pixels(const Tile& tile, const Pattern& pattern) {
  constexpr std::int64_t kPixels = kLanes<typename Step::D>;
  const Tile local = tile;
  const std::int64_t last = local.columns.size - kPixels;
  if (last < 0) return cells_kernel(pattern.group.cell_bytes)(tile, pattern);
  // The last step goes back over pixels that are already done.
  for (std::int64_t next = 0; next < local.columns.size; next += kPixels) {
    const std::int64_t pixel = std::min(next, last);
    Step::copy(local.to + pixel * local.columns.to_stride,
               local.from + pixel * local.columns.from_stride, local.rows);
  }
}

template <template <class, int> class Step, class T>
TileKernel for_channels(std::int64_t channels) {
  if (channels == 2) return copy_pixels<Step<T, 2>>;
  return channels == 3 ? copy_pixels<Step<T, 3>> : copy_pixels<Step<T, 4>>;
}

template <template <class, int> class Step>
TileKernel for_pixel(std::int64_t cell_bytes, std::int64_t channels) {
  if (cell_bytes == 1) return for_channels<Step, std::uint8_t>(channels);
  if (cell_bytes == 2) return for_channels<Step, std::uint16_t>(channels);
  if (cell_bytes == 4) return for_channels<Step, std::uint32_t>(channels);
  return for_channels<Step, std::uint64_t>(channels);
}

}  // namespace

TileKernel interleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return for_pixel<Interleave>(cell_bytes, channels);
}

TileKernel deinterleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return for_pixel<Deinterleave>(cell_bytes, channels);
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel interleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return FOVEAL_DISPATCH(interleave_kernel)(cell_bytes, channels);
}

TileKernel deinterleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return FOVEAL_DISPATCH(deinterleave_kernel)(cell_bytes, channels);
}

}  // namespace foveal::layout
#endif

#include <algorithm>
#include <array>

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

// Only aligned vectors can be written past the caches.
template <class T, int kChannels>
struct NonTemporalInterleave {
  using D = hn::ScalableTag<T>;

  static HWY_INLINE void copy(std::byte* to, const std::byte* from, const CopyAxis& channels) {
    constexpr std::size_t kVector = kLanes<D> * sizeof(T);
    if (reinterpret_cast<std::uintptr_t>(to) % kVector != 0) {
      return Interleave<T, kChannels>::copy(to, from, channels);
    }
    alignas(kVector) std::byte pixels[kChannels * kVector];
    Interleave<T, kChannels>::copy(pixels, from, channels);
    for (std::size_t i = 0; i < sizeof(pixels); i += kVector) {
      store_non_temporal(load(D(), pixels + i), D(), to + i);
    }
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

#if HWY_ARCH_X86
// Three blocks hold each channel in different lanes, because 3 does not divide the lane count. Two
// blends therefore collect a channel and one shuffle sorts it: half of LoadInterleaved3's work.
template <class T>
struct Deinterleave<T, 3> {
  using D = hn::ScalableTag<T>;
  using Table = std::array<std::array<std::uint8_t, kBlockBytes>, 3>;
  static constexpr std::size_t kBlockLanes = kBlockBytes / sizeof(T);

  template <class Entry>
  static constexpr Table tabulate(Entry entry) {
    Table table{};
    for (std::size_t k = 0; k < 3; ++k) {
      for (std::size_t i = 0; i < kBlockBytes; ++i)
        table[k][i] = entry(k, i / sizeof(T), i % sizeof(T));
    }
    return table;
  }

  static HWY_INLINE void copy(std::byte* to, const std::byte* from, const CopyAxis& channels) {
    alignas(16) static constexpr Table kEveryThird =
        tabulate([](auto k, auto lane, auto /*byte*/) { return lane % 3 == k ? 0xFF : 0; });
    alignas(16) static constexpr Table kOrder = tabulate([](auto channel, auto lane, auto byte) {
      return (3 * lane + channel) % kBlockLanes * sizeof(T) + byte;
    });
    const hn::ScalableTag<std::uint8_t> d;
    hn::Vec<decltype(d)> blocks[3];
    for (int b = 0; b < 3; ++b) {
      const std::byte* block = from + b * kBlockBytes;
      blocks[b] = load_blocks(d, block, block + 3 * (kLanes<decltype(d)> - kBlockBytes));
    }
    for (int c = 0; c < 3; ++c) {
      auto channel = blocks[0];
      for (int b = 1; b < 3; ++b) {
        const auto lanes = hn::LoadDup128(d, kEveryThird[(c + 2 * b * kBlockLanes) % 3].data());
        channel = hn::IfThenElse(hn::MaskFromVec(lanes), blocks[b], channel);
      }
      channel = hn::TableLookupBytes(channel, hn::LoadDup128(d, kOrder[c].data()));
      store(channel, d, to + c * channels.to_stride);
    }
  }
};
#endif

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

TileKernel interleave_kernel(std::int64_t cell_bytes, std::int64_t channels, bool non_temporal) {
  return (non_temporal ? for_pixel<NonTemporalInterleave> : for_pixel<Interleave>)(cell_bytes,
                                                                                   channels);
}

TileKernel deinterleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return for_pixel<Deinterleave>(cell_bytes, channels);
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

TileKernel interleave_kernel(std::int64_t cell_bytes, std::int64_t channels, bool non_temporal) {
  return FOVEAL_DISPATCH(interleave_kernel)(cell_bytes, channels, non_temporal);
}

TileKernel deinterleave_kernel(std::int64_t cell_bytes, std::int64_t channels) {
  return FOVEAL_DISPATCH(deinterleave_kernel)(cell_bytes, channels);
}

}  // namespace foveal::layout
#endif

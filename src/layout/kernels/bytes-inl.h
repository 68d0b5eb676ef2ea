// Included once for each SIMD target.
#if defined(FOVEAL_LAYOUT_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_LAYOUT_BYTES_INL_H
#undef FOVEAL_LAYOUT_BYTES_INL_H
#else
#define FOVEAL_LAYOUT_BYTES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

#include "core/host_memory.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
inline constexpr std::int64_t kLanes = static_cast<std::int64_t>(hn::MaxLanes(D()));

// A vector of any lanes, at any address.
template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
}

template <class D>
HWY_INLINE void store(hn::Vec<D> vector, D /*d*/, std::byte* to) {
  const hn::Repartition<std::uint8_t, D> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
}

// Writes past the caches, to an aligned address.
template <class D>
HWY_INLINE void store_non_temporal(hn::Vec<D> vector, D /*d*/, std::byte* to) {
  const hn::Repartition<std::uint8_t, D> bytes;
  hn::Stream(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
}

HWY_INLINE void copy_line_non_temporal(std::byte* to, const std::byte* from) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t i = 0; i < kCacheLineBytes; i += hn::MaxLanes(d)) {
    store_non_temporal(load(d, from + i), d, to + i);
  }
}

// A vector whose 16-byte blocks, of which there are one or two, lie anywhere.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* first, const std::byte* last) {
  if constexpr (kLanes<D> * sizeof(hn::TFromD<D>) <= 16) {
    return load(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load(half, last), load(half, first));
  }
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

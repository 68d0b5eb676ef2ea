// The walk over a run of the kernels whose lanes are channels.

#if defined(FOVEAL_SAMPLING_PIXELS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_PIXELS_INL_H_
#undef FOVEAL_SAMPLING_PIXELS_INL_H_
#else
#define FOVEAL_SAMPLING_PIXELS_INL_H_
#endif

#include <hwy/highway.h>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// Calls run.template operator()<kChannels>(). With one or two vectors of channels, as in a packed
// copy, a loop over them would cost as much as its body. kChannels is 0 for any other number.
template <class T, int kTaps, class Run>
HWY_INLINE void with_fixed_channels(std::int64_t channels, const Run& run) {
  if constexpr (kTaps == 2 && std::is_same_v<T, float>) {
    if (channels == kMaxLanes) return run.template operator()<kMaxLanes>();
    if (channels == 2 * kMaxLanes) return run.template operator()<2 * kMaxLanes>();
  }
  run.template operator()<0>();
}

// With fixed channels, pixels lie without gaps and this also prefetches.
template <class T, int kDims, int kChannels>
class PixelWalk {
 public:
  using W = RealOf<std::remove_const_t<T>>;

  HWY_INLINE PixelWalk(const Windows<W>& windows, T* image, const Lattice& lattice,
                       const Sweep& sweep)
      : strides{kChannels > 0 ? kChannels : lattice.stride[0], lattice.stride[1],
                lattice.stride[2]},
        windows_(windows),
        image_(image),
        sweep_(sweep),
        count_(windows.count),
        looks_ahead_((windows.reach.end - windows.reach.begin) * strides[kDims - 1] * kBytes >
                     kCachedBytes) {}

  // For each pixel of the vector at `first`, in order: interior(pixel, its first tap) or
  // other(pixel).
  template <class Interior, class Other>
  HWY_INLINE void visit(std::ptrdiff_t first, const Interior& interior, const Other& other) const {
    const IndexTag<W> d;
    const std::int32_t* offsets = windows_.offset;
    const std::ptrdiff_t end = first + kLanes<W>;
    if constexpr (kChannels > 0) {
      fetch_ahead(first);
      if (end <= count_ && hn::AllTrue(d, hn::Load(d, offsets + first) > hn::Set(d, kEdgeOffset))) {
#pragma GCC unroll 2
        for (std::ptrdiff_t i = first; i < end; ++i) interior(i, opaque(image_ + offsets[i]));
        return;
      }
    }
    const std::ptrdiff_t stop = std::min(end, count_);
#pragma GCC unroll 1
    for (std::ptrdiff_t i = first; i < stop; ++i) {
      if (offsets[i] > kEdgeOffset) {
        interior(i, opaque(image_ + offsets[i]));
      } else {
        other(i);
      }
    }
  }

  template <class Interior, class Other>
  HWY_INLINE void visit_all(const Interior& interior, const Other& other) const {
    for (std::ptrdiff_t i = 0; i < count_; i += kLanes<W>) visit(i, interior, other);
  }

  const std::ptrdiff_t strides[3];

 private:
  static constexpr std::ptrdiff_t kBytes = sizeof(T);
  // Windows that spread over more than this are unlikely to be in the second-level cache.
  static constexpr std::ptrdiff_t kCachedBytes = 256 << 10;
  static constexpr std::ptrdiff_t kPixelsAhead = 16;

  HWY_INLINE void fetch_ahead(std::ptrdiff_t first) const {
    if (sweep_.from != nullptr) {
#pragma GCC unroll 8
      for (int j = 0; j < kLanes<W>; ++j) {
        prefetch<kSecondLevelCache>(
            sweep_.line_of(first),
            j * (sweep_.last_plane > 0 ? sweep_.plane_bytes : sweep_.pixel_bytes));
      }
    }
    if (!looks_ahead_ || first + kPixelsAhead >= count_) return;
    // An address that is not mapped would cost a walk of the page tables.
    const IndexTag<W> d;
    alignas(simd::kDefaultVectorBytes) std::int32_t later[kLanes<W>];
    hn::Store(hn::Max(hn::Load(d, windows_.offset + first + kPixelsAhead), hn::Zero(d)), d, later);
    // A volume's near slice was the far one not long ago.
    const void* upper = address_past(image_, strides[2] * kBytes);
    const void* lower = address_past(upper, strides[1] * kBytes);
    const std::int32_t* offsets = opaque(later);
#pragma GCC unroll 8
    for (int j = 0; j < kLanes<W>; ++j) {
      for (const void* row : {upper, lower}) {
        prefetch(row, offsets[j] * kBytes);
        prefetch(row, offsets[j] * kBytes + kChannels * kBytes);
      }
    }
  }

  const Windows<W>& windows_;
  T* image_;
  Sweep sweep_;
  std::ptrdiff_t count_;
  bool looks_ahead_;
};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

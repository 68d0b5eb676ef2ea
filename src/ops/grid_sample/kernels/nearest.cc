// Nearest copies bytes, so only their number matters.

#include <algorithm>
#include <cstring>

#include "ops/grid_sample/kernels/kernels.h"

namespace foveal::sampling {
namespace {

// Copies one item for each pixel. It has kItemBytes bytes, and offsets count kElementBytes.
template <int kElementBytes, int kItemBytes>
void copy_items(const Windows<float>& windows, const std::byte* from, const std::byte* fill,
                std::byte* to, std::int64_t step, std::ptrdiff_t ahead) {
  for (int i = 0, count = windows.count; i < count; ++i, to += step) {
    const std::int64_t offset = windows.offset[i];
    const std::byte* item = offset == kOutsideOffset ? fill : from + offset * kElementBytes;
    if (i % 8 == 0) prefetch(item, ahead);
    std::memcpy(to, item, kItemBytes);
  }
}

template <int kBytes>
void copy_planes(const Windows<float>& windows, const Lattice& /*lattice*/,
                 const Transfer& transfer) {
  for (std::int64_t c = 0; c < transfer.channels; ++c) {
    const auto* from = static_cast<const std::byte*>(transfer.from);
    auto* to = static_cast<std::byte*>(transfer.to);
    copy_items<kBytes, kBytes>(
        windows, from + c * transfer.lattice_channel_stride * kBytes, transfer.fill_bytes.data(),
        to + c * transfer.run_channel_stride * kBytes, kBytes, transfer.ahead);
  }
}

template <int kBytes, int kChannels>
void copy_small_pixels(const Windows<float>& windows, const Lattice& /*lattice*/,
                       const Transfer& transfer) {
  static_assert(kBytes * kChannels <= sizeof(transfer.fill_bytes));
  copy_items<kBytes, kBytes * kChannels>(
      windows, static_cast<const std::byte*>(transfer.from), transfer.fill_bytes.data(),
      static_cast<std::byte*>(transfer.to), transfer.run_pixel_stride * kBytes, transfer.ahead);
}

template <int kBytes>
void copy_pixels(const Windows<float>& windows, const Lattice& /*lattice*/,
                 const Transfer& transfer) {
  const auto* from = static_cast<const std::byte*>(transfer.from);
  for (int i = 0; i < windows.count; ++i) {
    std::byte* to = static_cast<std::byte*>(transfer.to) + i * transfer.run_pixel_stride * kBytes;
    if (const std::int64_t offset = windows.offset[i]; offset != kOutsideOffset) {
      std::memcpy(to, from + offset * kBytes, static_cast<std::size_t>(transfer.channels * kBytes));
    } else {
      for (std::int64_t c = 0; c < transfer.channels; ++c) {
        std::memcpy(to + c * kBytes, transfer.fill_bytes.data(), kBytes);
      }
    }
  }
}

template <int kBytes>
TransferKernel<float> pick_packed(std::int64_t channels) {
  if (channels == 2) return copy_small_pixels<kBytes, 2>;
  if (channels == 3) return copy_small_pixels<kBytes, 3>;
  return channels == 4 ? copy_small_pixels<kBytes, 4> : copy_pixels<kBytes>;
}

}  // namespace

TransferKernel<float> nearest_planar_kernel(std::int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? copy_planes<1> : copy_planes<2>;
  return bytes == 4 ? copy_planes<4> : copy_planes<8>;
}

TransferKernel<float> nearest_packed_kernel(std::int64_t bytes, std::int64_t channels) {
  if (bytes <= 2) return bytes == 1 ? pick_packed<1>(channels) : pick_packed<2>(channels);
  return bytes == 4 ? pick_packed<4>(channels) : pick_packed<8>(channels);
}

}  // namespace foveal::sampling

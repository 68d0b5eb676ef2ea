// Nearest copies bytes, so only their number matters.

#include <cstring>
#include <span>

#include "ops/grid_sample/kernels/kernels.h"

namespace foveal::sampling {
namespace {

// A run in which the pixels outside read the first one of the image, and get the fill afterwards.
// Choosing pixel by pixel would be a branch that scattered positions make unpredictable.
class Picks {
 public:
  explicit Picks(const Windows<float>& windows) : offsets_(windows.offset), count_(windows.count) {
    if (windows.edge.empty() && windows.outside.empty()) return;
    int outside = 0;
    for (int i = 0; i < count_; ++i) {
      outside_[outside] = static_cast<std::int16_t>(i);
      outside += static_cast<int>(offsets_[i] == kOutsideOffset);
    }
    for (int i = 0; i < count_; ++i) safe_[i] = offsets_[i] == kOutsideOffset ? 0 : offsets_[i];
    outside_count_ = outside;
    offsets_ = safe_;
  }
  Picks(const Picks&) = delete;

  // Copies one item for each pixel. It has kItemBytes bytes, and offsets count kElementBytes.
  template <std::int64_t kElementBytes, int kItemBytes>
  void copy(const std::byte* from, std::byte* to, std::int64_t step,
            const Transfer& transfer) const {
    const std::int32_t* offsets = offsets_;
    const int count = count_;
    const auto copy_item = [=](int i) {
      std::memcpy(to + i * step, from + offsets[i] * kElementBytes, kItemBytes);
    };
    int i = 0;
    for (; i + kMaxLanes <= count; i += kMaxLanes) {
      prefetch(from + offsets[i] * kElementBytes, transfer.ahead);
      prefetch(to + i * step, transfer.run_ahead);
      for (int lane = 0; lane < kMaxLanes; ++lane) copy_item(i + lane);
    }
    for (; i < count; ++i) copy_item(i);
    const auto fill = transfer.fill_bytes;
    for (const int pixel : std::span(outside_, static_cast<std::size_t>(outside_count_))) {
      std::memcpy(to + pixel * step, fill.data(), kItemBytes);
    }
  }

 private:
  const std::int32_t* offsets_;
  int count_;
  int outside_count_ = 0;
  std::int32_t safe_[kRunPixels];
  std::int16_t outside_[kRunPixels];
};

template <int kBytes>
void copy_planes(const Windows<float>& windows, const Lattice& /*lattice*/,
                 const Transfer& transfer) {
  const Picks picks(windows);
  const auto* from = static_cast<const std::byte*>(transfer.from);
  auto* to = static_cast<std::byte*>(transfer.to);
  for (std::int64_t c = 0; c < transfer.channels; ++c) {
    picks.copy<kBytes, kBytes>(from + c * transfer.lattice_channel_stride * kBytes,
                               to + c * transfer.run_channel_stride * kBytes, kBytes, transfer);
  }
}

template <int kBytes, int kChannels>
void copy_small_pixels(const Windows<float>& windows, const Lattice& /*lattice*/,
                       const Transfer& transfer) {
  static_assert(std::size_t{kBytes} * kChannels <= sizeof(transfer.fill_bytes));
  Picks(windows).copy<kBytes, kBytes * kChannels>(static_cast<const std::byte*>(transfer.from),
                                                  static_cast<std::byte*>(transfer.to),
                                                  transfer.run_pixel_stride * kBytes, transfer);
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
      const auto fill = transfer.fill_bytes;
      for (std::int64_t c = 0, channels = transfer.channels; c < channels; ++c) {
        std::memcpy(to + c * kBytes, fill.data(), kBytes);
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

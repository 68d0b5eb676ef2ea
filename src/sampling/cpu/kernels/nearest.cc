// Nearest copies bytes, so only their number matters.

#include <cstring>

#include "sampling/cpu/kernels/kernels.h"

namespace foveal::sampling {
namespace {

// Copies an item of kItemBytes for each pixel. Those outside read some pixel of the image, and get
// the fill afterwards: choosing one by one would be a branch that scattered positions make
// unpredictable.
template <std::int64_t kElementBytes, int kItemBytes>
void copy_items(const Windows<float>& windows, const std::byte* from, std::byte* to,
                std::int64_t step, const Transfer& transfer) {
  const std::int32_t* offsets = windows.readable;
  const int count = windows.count;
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
}

// Compilers vectorise this.
template <class Word>
void fill_outside_elements(const Windows<float>& windows, const Transfer& transfer,
                           std::byte* __restrict to) {
  Word fill;
  std::memcpy(&fill, transfer.fill_bytes.data(), sizeof(Word));
  for (int i = 0, count = windows.count; i < count; ++i, to += sizeof(Word)) {
    Word value;
    std::memcpy(&value, to, sizeof(Word));
    const Word mask = Word(0) - Word(windows.offset[i] == kOutsideOffset);
    value = (value & ~mask) | (fill & mask);
    std::memcpy(to, &value, sizeof(Word));
  }
}

template <class Word>
void copy_planes(const Windows<float>& windows, const Lattice& /*lattice*/,
                 const Transfer& transfer) {
  constexpr int kBytes = sizeof(Word);
  for (std::int64_t c = 0; c < transfer.channels; ++c) {
    const auto* from =
        static_cast<const std::byte*>(transfer.from) + c * transfer.lattice_channel_stride * kBytes;
    auto* to = static_cast<std::byte*>(transfer.to) + c * transfer.run_channel_stride * kBytes;
    copy_items<kBytes, kBytes>(windows, from, to, kBytes, transfer);
    if (!windows.edge.empty()) fill_outside_elements<Word>(windows, transfer, to);
  }
}

template <int kBytes, int kChannels>
void copy_small_pixels(const Windows<float>& windows, const Lattice& /*lattice*/,
                       const Transfer& transfer) {
  constexpr int kPixelBytes = kBytes * kChannels;
  static_assert(kPixelBytes <= sizeof(transfer.fill_bytes));
  auto* to = static_cast<std::byte*>(transfer.to);
  const std::int64_t step = transfer.run_pixel_stride * kBytes;
  copy_items<kBytes, kPixelBytes>(windows, static_cast<const std::byte*>(transfer.from), to, step,
                                  transfer);
  if (windows.edge.empty()) return;
  std::int16_t outside[kRunPixels];
  int count = 0;
  for (int i = 0; i < windows.count; ++i) {
    outside[count] = static_cast<std::int16_t>(i);
    count += static_cast<int>(windows.offset[i] == kOutsideOffset);
  }
  const auto fill = transfer.fill_bytes;
  for (int i = 0; i < count; ++i) std::memcpy(to + outside[i] * step, fill.data(), kPixelBytes);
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
  if (bytes <= 2) return bytes == 1 ? copy_planes<std::uint8_t> : copy_planes<std::uint16_t>;
  return bytes == 4 ? nearest_words_kernel() : copy_planes<std::uint64_t>;
}

TransferKernel<float> nearest_packed_kernel(std::int64_t bytes, std::int64_t channels) {
  if (bytes <= 2) return bytes == 1 ? pick_packed<1>(channels) : pick_packed<2>(channels);
  return bytes == 4 ? pick_packed<4>(channels) : pick_packed<8>(channels);
}

}  // namespace foveal::sampling

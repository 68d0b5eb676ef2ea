#include "image/histogram.h"

#include <algorithm>
#include <mutex>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/histogram.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

Extrema extrema_of_rows(const Pixels& image, std::int64_t begin, std::int64_t end) {
  // Whole pixels, whatever their step.
  constexpr std::int64_t kBlock = 3 * kVectorBytes;
  std::uint8_t least[kBlock];
  std::uint8_t most[kBlock];
  std::fill_n(least, kBlock, 255);
  std::fill_n(most, kBlock, 0);
  const std::int64_t count = image.row_bytes();
  if (count < kBlock) {
    for (std::int64_t y = begin; y < end; ++y) {
      for (std::int64_t i = 0; i < count; ++i) {
        least[i] = std::min(least[i], image.row(y)[i]);
        most[i] = std::max(most[i], image.row(y)[i]);
      }
    }
  } else {
    for (std::int64_t y = begin; y < end; ++y) {
      for (std::int64_t part = 0; part < kBlock; part += kVectorBytes) {
        const std::uint8_t* row = image.row(y) + part;
        U8 low = hn::LoadU(kU8, least + part);
        U8 high = hn::LoadU(kU8, most + part);
        for (std::int64_t i = 0; i < count; i += kBlock) {
          const U8 samples = hn::LoadU(kU8, row + std::min(i, count - kBlock));
          low = hn::Min(low, samples);
          high = hn::Max(high, samples);
        }
        hn::StoreU(low, kU8, least + part);
        hn::StoreU(high, kU8, most + part);
      }
    }
  }
  Extrema found{{255, 255, 255, 255}, {}};
  for (int c = 0; c < image.channels; ++c) {
    for (std::int64_t i = c; i < kBlock; i += image.step) {
      found.least[c] = std::min(found.least[c], least[i]);
      found.most[c] = std::max(found.most[c], most[i]);
    }
  }
  return found;
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {
namespace {

using Histograms = std::array<Histogram, kMaxPixelBytes>;

// Neighbours are often equal, and each would wait for the other's increment, so they take turns
// among several sets of counters. A range is one row or a few milliseconds' work, so they suffice.
template <int kChannels, int kStep>
void count_rows(const Pixels& image, std::int64_t begin, std::int64_t end, Histograms& totals) {
  constexpr int kSets = kChannels == 1 ? 8 : 4;
  // Longer than needed, so that one value's counters do not lie a multiple of 4 KiB apart.
  std::uint32_t counts[kSets][kChannels][256 + 8] = {};
  const std::int64_t width = image.width;
  for (std::int64_t y = begin; y < end; ++y) {
    const std::uint8_t* row = image.row(y);
    std::int64_t x = 0;
    for (; x + kSets <= width; x += kSets) {
#pragma GCC unroll 8
      for (int set = 0; set < kSets; ++set) {
        for (int c = 0; c < kChannels; ++c) ++counts[set][c][row[(x + set) * kStep + c]];
      }
    }
    for (; x < width; ++x) {
      for (int c = 0; c < kChannels; ++c) ++counts[0][c][row[x * kStep + c]];
    }
  }
  for (const auto& set : counts) {
    for (int c = 0; c < kChannels; ++c) {
      for (int value = 0; value < 256; ++value) totals[c][value] += set[c][value];
    }
  }
}

}  // namespace

Histograms histograms(const Pixels& image, const Context& context) {
  const auto count = image.step == 1       ? count_rows<1, 1>
                     : image.step == 3     ? count_rows<3, 3>
                     : image.channels == 3 ? count_rows<3, 4>
                                           : count_rows<4, 4>;
  Histograms totals{};
  std::mutex mutex;
  for_each_range(context, image.height, 0.3 * static_cast<double>(image.width * image.channels),
                 [&](std::int64_t begin, std::int64_t end) {
                   Histograms own{};
                   count(image, begin, end, own);
                   const std::lock_guard lock(mutex);
                   for (int c = 0; c < image.channels; ++c) {
                     for (int value = 0; value < 256; ++value) totals[c][value] += own[c][value];
                   }
                 });
  return totals;
}

Extrema extrema(const Pixels& image, const Context& context) {
  Extrema all{{255, 255, 255, 255}, {}};
  std::mutex mutex;
  for_each_range(context, image.height, 0.03 * static_cast<double>(image.row_bytes()),
                 [&](std::int64_t begin, std::int64_t end) {
                   const Extrema own = FOVEAL_DISPATCH(extrema_of_rows)(image, begin, end);
                   const std::lock_guard lock(mutex);
                   for (int c = 0; c < image.channels; ++c) {
                     all.least[c] = std::min(all.least[c], own.least[c]);
                     all.most[c] = std::max(all.most[c], own.most[c]);
                   }
                 });
  return all;
}

}  // namespace foveal::image
#endif

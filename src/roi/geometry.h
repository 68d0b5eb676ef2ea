#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "boxes/box.h"
#include "core/host_device.h"

// Where the bins and samples of a region of interest (RoI) lie. The expressions round as
// torchvision's do, so that the same pixels take part.
namespace foveal::roi {

// A row of `boxes` holds the batch index, x1, y1, x2 and y2.
inline constexpr int kRoiColumns = 5;

template <class T>
FOVEAL_HOST_DEVICE boxes::Box<T> scaled_box(const T* row, T scale) {
  return {row[1] * scale, row[2] * scale, row[3] * scale, row[4] * scale};
}

template <class T>
FOVEAL_HOST_DEVICE bool has_valid_batch_index(const T* row, std::int64_t batch_size) {
  return row[0] >= 0 && static_cast<double>(row[0]) < static_cast<double>(batch_size) &&
         row[0] == std::floor(row[0]);
}

// Everything below needs a valid RoI.
template <class T>
FOVEAL_HOST_DEVICE bool is_valid_roi(const T* row, T scale, std::int64_t batch_size) {
  const boxes::Box<T> box = scaled_box(row, scale);
  return has_valid_batch_index(row, batch_size) && std::isfinite(box.width()) &&
         std::isfinite(box.height());
}

// From begin up to, but without, end.
struct IndexRange {
  std::int32_t begin;
  std::int32_t end;

  FOVEAL_HOST_DEVICE std::int32_t size() const { return end - begin; }
  FOVEAL_HOST_DEVICE bool empty() const { return end <= begin; }
};

// The two pixels along one axis that a bilinear sample reads.
template <class T>
struct SampleTaps {
  std::int32_t low;
  std::int32_t high;
  T high_weight;  // The other is 1 less this.
};

// Samples up to a pixel outside the image read its edge. Those farther out count as 0.
template <class T>
FOVEAL_HOST_DEVICE bool is_visible(T position, std::int32_t size) {
  return position >= -1 && position <= static_cast<T>(size);
}

// For a visible position.
template <class T>
FOVEAL_HOST_DEVICE SampleTaps<T> sample_taps(T position, std::int32_t size) {
  const T inside = position > 0 ? position : T{0};
  if (inside >= static_cast<T>(size - 1)) return {size - 1, size - 1, 0};
  const auto low = static_cast<std::int32_t>(inside);
  return {low, low + 1, inside - static_cast<T>(low)};
}

// One axis of a RoI in roi_align. A bin's value is the sum of its samples over the product of the
// two axes' `samples`, or 0 if that is 0.
template <class T>
struct AlignAxis {
  // Beyond this a float could not number the samples. Such a bin dwarfs any image.
  static constexpr std::int32_t kMaxSamples = 1 << 24;

  T start;
  T bin_size;            // Negative for an inverted box with `aligned`.
  std::int32_t samples;  // In each bin.

  AlignAxis() = default;

  // `from` and `to` are the scaled box's edges.
  FOVEAL_HOST_DEVICE AlignAxis(T from, T to, std::int32_t bins, std::int32_t sampling_ratio,
                               bool aligned) {
    const T shift = aligned ? T{0.5} : T{0};
    start = from - shift;
    const T length = (to - shift) - start;
    bin_size = (aligned || length > 1 ? length : T{1}) / static_cast<T>(bins);
    const T adaptive = bin_size < kMaxSamples ? std::ceil(bin_size) : T{kMaxSamples};
    samples = sampling_ratio > 0 ? sampling_ratio
                                 : static_cast<std::int32_t>(adaptive > 0 ? adaptive : T{0});
  }

  FOVEAL_HOST_DEVICE T position(std::int32_t bin, std::int32_t sample) const {
    return start + static_cast<T>(bin) * bin_size +
           (static_cast<T>(sample) + T{0.5}) * bin_size / static_cast<T>(samples);
  }

  // A range that holds the bin's visible samples, and perhaps others. However huge the box, it is
  // no longer than a few times `size`, or than the sampling ratio.
  FOVEAL_HOST_DEVICE IndexRange samples_to_visit(std::int32_t bin, std::int32_t size) const {
    if (samples <= 32 || bin_size <= 0) return {0, samples};
    return {samples_before(bin, T{-2}), samples_before(bin, static_cast<T>(size) * 2 + 1)};
  }

 private:
  FOVEAL_HOST_DEVICE std::int32_t samples_before(std::int32_t bin, T bound) const {
    IndexRange unknown{0, samples};
    while (!unknown.empty()) {
      const std::int32_t middle = unknown.begin + unknown.size() / 2;
      if (position(bin, middle) < bound) {
        unknown.begin = middle + 1;
      } else {
        unknown.end = middle;
      }
    }
    return unknown.begin;
  }
};

// One axis of a RoI in roi_pool.
template <class T>
struct PoolAxis {
  std::int64_t start;
  T bin_size;

  // `from` and `to` are the scaled box's edges.
  FOVEAL_HOST_DEVICE PoolAxis(T from, T to, std::int32_t bins) : start(nearest_pixel(from)) {
    const std::int64_t length = nearest_pixel(to) - start + 1;
    bin_size = static_cast<T>(length > 1 ? length : 1) / static_cast<T>(bins);
  }

  // The bin's pixels that are in the image.
  FOVEAL_HOST_DEVICE IndexRange pixels(std::int32_t bin, std::int32_t size) const {
    return {clip(std::floor(static_cast<T>(bin) * bin_size), size),
            clip(std::ceil(static_cast<T>(bin + 1) * bin_size), size)};
  }

 private:
  FOVEAL_HOST_DEVICE static std::int64_t nearest_pixel(T edge) {
    constexpr T kFar = 0x1p60;  // Sums of a few such values still fit.
    // With the number just below a half, this equals std::round, which costs a call.
    constexpr T kNearlyHalf = T{0.5} - std::numeric_limits<T>::epsilon() / 4;
    const T near = edge < -kFar ? -kFar : edge > kFar ? kFar : edge;
    return static_cast<std::int64_t>(near + std::copysign(kNearlyHalf, near));
  }

  FOVEAL_HOST_DEVICE std::int32_t clip(T offset, std::int32_t size) const {
    const std::int64_t pixel = start + static_cast<std::int64_t>(offset);
    return static_cast<std::int32_t>(pixel < 0 ? 0 : pixel > size ? size : pixel);
  }
};

}  // namespace foveal::roi

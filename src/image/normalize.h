#pragma once

#include <cstdint>
#include <span>

#include "core/host_device.h"
#include "foveal/dtype.h"
#include "foveal/ops/load_batch.h"
#include "simd/width.h"

namespace foveal::image {

// How uint8 samples become floats.
struct Normalization {
  static constexpr int kMaxChannels = 4;

  int channels = 3;
  float mean[kMaxChannels] = {0, 0, 0, 0};
  float std[kMaxChannels] = {1, 1, 1, 1};
  Scaling scaling = Scaling::kDivide;

  // Each step rounds to float32, as torchvision's do, and a 16-bit result is rounded from this one.
  FOVEAL_HOST_DEVICE float normalize(std::uint8_t sample, int channel) const {
    const auto value = static_cast<float>(sample);
    const float unit = scaling == Scaling::kDivide ? value / 255.0F : value * (1.0F / 255.0F);
    return (unit - mean[channel]) / std[channel];
  }
};

// The means and deviations of a run of samples, which repeat after a whole number of the widest
// vectors.
struct SampleStatistics {
  std::span<const float> mean;
  std::span<const float> std;
  Scaling scaling = Scaling::kDivide;  // Of uint8.
};

// Normalization::normalize, from uint8 or a float of up to 32 bits to such a float.
void normalize_samples(const void* from, DType from_dtype, const SampleStatistics& statistics,
                       void* to, DType to_dtype, std::int64_t count);

// Turns a run of uint8 samples into the result's elements.
struct Normalizer {
  // Three vectors of the widest target, after which interleaved channels repeat.
  static constexpr int kPeriod = 3 * simd::kMaxLanes<float>;
  static constexpr int kInterleaved = -1;

  // For the samples of one channel, or for whole pixels.
  Normalizer(const Normalization& format, DType result_dtype, int channel);

  void operator()(const std::uint8_t* samples, std::int64_t count, void* out) const;

  DType dtype;
  Scaling scaling;
  float mean[kPeriod] = {};
  float std[kPeriod] = {};
};

}  // namespace foveal::image

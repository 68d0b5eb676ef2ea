#pragma once

#include <cstdint>

#include "foveal/dtype.h"
#include "ops/load_batch/pixel_format.h"

namespace foveal {

// Turns a run of uint8 samples into the result's elements.
struct Normalizer {
  // Three vectors of the widest target, after which interleaved channels repeat.
  static constexpr int kPeriod = 24;
  static constexpr int kInterleaved = -1;

  // For the samples of one channel, or for whole pixels.
  Normalizer(const ResultFormat& format, DType result_dtype, int channel);

  void operator()(const std::uint8_t* samples, std::int64_t count, void* out) const;

  DType dtype;
  Scaling scaling;
  float mean[kPeriod] = {};
  float std[kPeriod] = {};
};

}  // namespace foveal

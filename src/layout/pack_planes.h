#pragma once

#include <cstdint>

// Between planes and pixels of 32-bit channels, a stretch of pixels at a time. Unlike a general
// copy, these cost little to start, and keep what they pack in the caches.
namespace foveal::layout {

inline constexpr int kMaxNonTemporalPixels = 256;

// `count` adjacent pixels of 32-bit channels, as pixels on one side and in planes on the other.
struct Transposition {
  const float* from;
  float* to;
  std::int64_t channel_stride;  // Of the planes.
  std::int64_t channels;
  std::int64_t pixel_stride;  // Of the pixels.
  int count;
  bool non_temporal;  // For at most kMaxNonTemporalPixels, into planes aligned for vectors.
};

// The pixels are whole, aligned vectors. What lies past the last channel becomes 0.
void pack_planes(const Transposition& task);
// There are at least 4 channels.
void unpack_planes(const Transposition& task);

}  // namespace foveal::layout

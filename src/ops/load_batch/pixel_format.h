#pragma once

#include <cstdint>

#include "core/host_device.h"
#include "foveal/ops/load_batch.h"

namespace foveal {

// Channel `channel` of Pillow's convert("RGB"), or convert("L") if `channels` is 1, for a frame's
// pixel. That has `frame_channels` samples, `stride` bytes apart: grey, RGB or RGBA.
FOVEAL_HOST_DEVICE inline std::uint8_t converted_sample(const std::uint8_t* pixel,
                                                        std::int64_t stride, int frame_channels,
                                                        int channels, int channel) {
  if (frame_channels == 1) return pixel[0];
  if (channels == 3) return pixel[channel * stride];
  return static_cast<std::uint8_t>(
      (pixel[0] * 19595 + pixel[stride] * 38470 + pixel[2 * stride] * 7471 + 0x8000) >> 16);
}

// How resized uint8 pixels become the result's elements.
struct ResultFormat {
  static constexpr int kMaxChannels = 3;

  int channels = kMaxChannels;
  std::uint8_t fill[kMaxChannels] = {};  // The pixel outside the geometry's window.
  float mean[kMaxChannels] = {0, 0, 0};
  float std[kMaxChannels] = {1, 1, 1};
  Scaling scaling = Scaling::kDivide;

  // For float results. Each step rounds to float32, as torchvision's do, and a 16-bit result is
  // rounded from this one.
  FOVEAL_HOST_DEVICE float normalize(std::uint8_t sample, int channel) const {
    const auto value = static_cast<float>(sample);
    const float unit = scaling == Scaling::kDivide ? value / 255.0F : value * (1.0F / 255.0F);
    return (unit - mean[channel]) / std[channel];
  }
};

}  // namespace foveal

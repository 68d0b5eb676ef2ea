#pragma once

#include <cstdint>

#include "core/host_device.h"
#include "image/color.h"
#include "image/normalize.h"

namespace foveal::ops {

// Channel `channel` of Pillow's convert("RGB"), or convert("L") if `channels` is 1, for a frame's
// pixel. That has `frame_channels` samples, `stride` bytes apart: grey, RGB or RGBA. One with as
// many as `channels` stays as it is.
FOVEAL_HOST_DEVICE inline std::uint8_t converted_sample(const std::uint8_t* pixel,
                                                        std::int64_t stride, int frame_channels,
                                                        int channels, int channel) {
  if (frame_channels == 1) return pixel[0];
  if (channels > 1) return pixel[channel * stride];
  return static_cast<std::uint8_t>(image::luma(pixel[0], pixel[stride], pixel[2 * stride]));
}

// How resized uint8 pixels become the result's elements.
struct ResultFormat : image::Normalization {
  std::uint8_t fill[kMaxChannels] = {};  // The pixel outside the geometry's window.
};

}  // namespace foveal::ops

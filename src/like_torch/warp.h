#pragma once

#include <cstdint>
#include <span>

#include "foveal/context.h"
#include "foveal/tensor.h"
#include "like_torch/color.h"
#include "simd/width.h"

namespace foveal::like_torch {

// A result fills a vector, and the input's pixels have 32-bit offsets.
inline constexpr std::int64_t kMinWarpPixels = simd::kMaxLanes<float>;
inline constexpr std::int64_t kMaxWarpPixels = 1 << 28;

struct Warp {
  TensorView grid;  // float32 [1, H, W, 2], C-contiguous and aligned.
  bool is_nearest;
  std::span<const float> fill;  // From 0 to 255 for each channel, or empty.
  Transforms transforms;
};

// What torchvision's rotate, affine, perspective and elastic do with their grid, bit for bit:
// torch's 2-D grid_sample of floats, a blend with the fill, and a rounding.
//
// The views are uint8 [..., C, H, W], and the output is C-contiguous. Returns
// false if a position is not finite.
bool warp(const TensorView& input, const Warp& how, const MutableTensorView& output,
          const Context& context);

}  // namespace foveal::like_torch

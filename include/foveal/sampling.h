#pragma once

#include <optional>

#include "foveal/tensor.h"

// What grid_sample and the warps share.
namespace foveal {

// kNearest rounds half to even. kBilinear and kBicubic (a = -0.75) also stand for their 3-D forms.
enum class SampleMode { kNearest, kBilinear, kBicubic };

// What lies outside the image: zeros (or a warp's fill), the nearest edge, or a mirror image.
enum class Padding { kZeros, kBorder, kReflection };

struct SampleBackwardOptions {
  // Which gradients to compute.
  bool input = true;
  bool coordinates = true;
  // False lets CUDA sum in any order, which is faster. The CPU's order is always fixed.
  bool deterministic = true;
};

// Each is C-contiguous, with its argument's shape and dtype, and present if it was asked for.
struct SampleGradients {
  std::optional<Tensor> input;
  std::optional<Tensor> coordinates;  // Of the grid, the flow or the matrix.
};

}  // namespace foveal

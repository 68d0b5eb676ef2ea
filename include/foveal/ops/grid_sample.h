#pragma once

#include <optional>

#include "foveal/context.h"
#include "foveal/sampling.h"
#include "foveal/tensor.h"

namespace foveal {

// kNormalized spans the image from -1 to 1. kPixel has the first pixel's centre at 0.
enum class Coordinates { kNormalized, kPixel };

struct GridSampleOptions {
  SampleMode mode = SampleMode::kBilinear;
  Padding padding = Padding::kZeros;
  // Whether -1 and 1, and reflection's mirrors, lie at the outer pixels' centres or at their edges.
  bool align_corners = false;
  Coordinates coordinates = Coordinates::kNormalized;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout;  // The input's by default.
};

// Reads `input`, [N, C, H, W] or [N, C, D, H, W], at the (x, y[, z]) positions in `grid`, which is
// [N, H', W', 2] or [N, D', H', W', 3]. It follows torch.nn.functional.grid_sample.
Tensor grid_sample(const TensorView& input, const TensorView& grid,
                   const GridSampleOptions& options = {}, const Output& out = {},
                   const Context& context = {});

Spec infer_grid_sample(const Spec& input, const Spec& grid, const GridSampleOptions& options = {});

// The gradients of input and grid, given that of the result.
SampleGradients grid_sample_backward(const TensorView& grad_output, const TensorView& input,
                                     const TensorView& grid, const GridSampleOptions& options = {},
                                     const SampleBackwardOptions& backward = {},
                                     const Context& context = {});

}  // namespace foveal

#pragma once

#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/sampling.h"
#include "foveal/tensor.h"

// grid_sample without a stored grid. Positions are (x, y[, z]) in pixels, with the first pixel's
// centre at 0. Reflection mirrors about the image's edges.
namespace foveal {

struct WarpOptions {
  Shape size;  // The result's (height, width) or (depth, height, width).
  SampleMode mode = SampleMode::kBilinear;
  Padding padding = Padding::kZeros;
  // The matrix maps input positions to output positions, as in OpenCV, unless this is set.
  bool inverse = false;
  double fill = 0;  // The value outside the image under kZeros.
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout;  // The input's by default.
  std::vector<double> channel_fills;    // One for each channel, in the place of `fill`.
};

struct WarpFlowOptions {
  SampleMode mode = SampleMode::kBilinear;
  Padding padding = Padding::kZeros;
  double fill = 0;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout;
  std::vector<double> channel_fills;
};

// `matrix` is [2, 3], or [3, 4] in 3-D, with an optional leading N.
Tensor warp_affine(const TensorView& input, const TensorView& matrix, const WarpOptions& options,
                   const Output& out = {}, const Context& context = {});
// `matrix` is [3, 3] or [N, 3, 3].
Tensor warp_perspective(const TensorView& input, const TensorView& matrix,
                        const WarpOptions& options, const Output& out = {},
                        const Context& context = {});
// result[p] = input[p + flow[p]], where `flow` is [N, H, W, 2] or [N, D, H, W, 3].
Tensor warp_flow(const TensorView& input, const TensorView& flow,
                 const WarpFlowOptions& options = {}, const Output& out = {},
                 const Context& context = {});

Spec infer_warp_affine(const Spec& input, const Spec& matrix, const WarpOptions& options);
Spec infer_warp_perspective(const Spec& input, const Spec& matrix, const WarpOptions& options);
Spec infer_warp_flow(const Spec& input, const Spec& flow, const WarpFlowOptions& options = {});

// The gradients of the input and of the matrix or flow, given that of the result. On CUDA the
// latter needs the same fill for all channels.
SampleGradients warp_affine_backward(const TensorView& grad_output, const TensorView& input,
                                     const TensorView& matrix, const WarpOptions& options,
                                     const SampleBackwardOptions& backward = {},
                                     const Context& context = {});
SampleGradients warp_perspective_backward(const TensorView& grad_output, const TensorView& input,
                                          const TensorView& matrix, const WarpOptions& options,
                                          const SampleBackwardOptions& backward = {},
                                          const Context& context = {});
SampleGradients warp_flow_backward(const TensorView& grad_output, const TensorView& input,
                                   const TensorView& flow, const WarpFlowOptions& options = {},
                                   const SampleBackwardOptions& backward = {},
                                   const Context& context = {});

}  // namespace foveal

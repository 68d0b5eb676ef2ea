#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct RoiAlignOptions {
  std::array<std::int64_t, 2> output_size = {1, 1};  // Height and width.
  // Takes the boxes' coordinates to the input's.
  double spatial_scale = 1;
  // Samples per bin along each axis, at most 1024. Below 1 it is the bin's size, rounded up.
  std::int64_t sampling_ratio = -1;
  // Puts pixel centres at half-integers, and lets a box be smaller than one pixel.
  bool aligned = false;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout;  // By default the same.
};

// torchvision's RoIAlign: each bin of each box is the mean of bilinear samples of the input
// [N, C, H, W]. `boxes` is [K, 5]: batch index, x1, y1, x2, y2. The result is [K, C, height,
// width].
Tensor roi_align(const TensorView& input, const TensorView& boxes,
                 const RoiAlignOptions& options = {}, const Output& out = {},
                 const Context& context = {});

struct RoiAlignBackwardOptions {
  Shape input_shape;
  RoiAlignOptions forward;
};

// The gradient of roi_align's input, from `grad`, that of its result.
Tensor roi_align_backward(const TensorView& grad, const TensorView& boxes,
                          const RoiAlignBackwardOptions& options, const Output& out = {},
                          const Context& context = {});

Spec infer_roi_align(const Spec& input, const Spec& boxes, const RoiAlignOptions& options = {});
Spec infer_roi_align_backward(const Spec& grad, const Spec& boxes,
                              const RoiAlignBackwardOptions& options);

}  // namespace foveal

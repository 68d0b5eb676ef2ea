#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct RoiPoolOptions {
  std::array<std::int64_t, 2> output_size = {1, 1};  // Height and width.
  // Takes the boxes' coordinates to the input's.
  double spatial_scale = 1;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout;  // By default the same.
};

// torchvision's RoIPool: each bin of each box is the largest value in it of the input [N, C, H, W].
// `boxes` is [K, 5]: batch index, x1, y1, x2, y2. The result is [K, C, height, width].
Tensor roi_pool(const TensorView& input, const TensorView& boxes,
                const RoiPoolOptions& options = {}, const Output& out = {},
                const Context& context = {});

struct RoiPoolResult {
  Tensor values;
  // int32, shaped like `values`: y * W + x of the first largest value, or -1 if there is none.
  Tensor argmax;
};

// roi_pool, with what its backward pass needs.
RoiPoolResult roi_pool_with_argmax(const TensorView& input, const TensorView& boxes,
                                   const RoiPoolOptions& options = {}, const Context& context = {});

struct RoiPoolBackwardOptions {
  Shape input_shape;
  RoiPoolOptions forward;
};

// The gradient of roi_pool's input, from `grad`, that of its result.
Tensor roi_pool_backward(const TensorView& grad, const TensorView& boxes, const TensorView& argmax,
                         const RoiPoolBackwardOptions& options, const Output& out = {},
                         const Context& context = {});

Spec infer_roi_pool(const Spec& input, const Spec& boxes, const RoiPoolOptions& options = {});
Spec infer_roi_pool_backward(const Spec& grad, const Spec& boxes, const Spec& argmax,
                             const RoiPoolBackwardOptions& options);

}  // namespace foveal

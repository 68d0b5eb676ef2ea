#pragma once

#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct GaussianBlurOptions {
  // One row, or one for each image. A row is one value, or one for each of ([depth,] height,
  // width).
  std::vector<std::vector<double>> sigma;
  // Odd sizes: one, or one for each of those axes. With them the blur is torchvision's sampled
  // kernel with reflection, of a 4-D or 5-D batch of uint8 or floats. Without, it is Pillow's
  // GaussianBlur of a 4-D batch of uint8.
  std::optional<Shape> kernel_size = std::nullopt;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout = std::nullopt;  // By default, `layout`.
};

Tensor gaussian_blur(const TensorView& input, const GaussianBlurOptions& options,
                     const Output& out = {}, const Context& context = {});
Spec infer_gaussian_blur(const Spec& input, const GaussianBlurOptions& options);

// The gradient for the input, from the one for the result. `options` are those of the forward call,
// which had a `kernel_size`.
Tensor gaussian_blur_backward(const TensorView& grad, const GaussianBlurOptions& options,
                              const Output& out = {}, const Context& context = {});
Spec infer_gaussian_blur_backward(const Spec& grad, const GaussianBlurOptions& options);

}  // namespace foveal

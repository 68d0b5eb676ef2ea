#pragma once

#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct NormalizeOptions {
  // Each is one value, or one for each channel.
  std::vector<double> mean = {0};
  std::vector<double> std = {1};
  DType dtype = DType::kFloat32;  // Of the result.
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout = std::nullopt;  // By default, `layout`.
};

// (input - mean) / std for a 4-D or 5-D batch of floats, or of uint8 divided by 255. Each step
// rounds to float32, as torchvision's do, or to float64 if the input or the result is that.
Tensor normalize(const TensorView& input, const NormalizeOptions& options, const Output& out = {},
                 const Context& context = {});
Spec infer_normalize(const Spec& input, const NormalizeOptions& options);

}  // namespace foveal

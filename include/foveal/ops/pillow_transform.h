#pragma once

#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/sampling.h"
#include "foveal/tensor.h"

namespace foveal {

struct PillowTransformOptions {
  // One row, or one for each image: (a, b, c, d, e, f), and for a perspective also (g, h). The
  // result's point (x, y) shows the input's point (a x + b y + c, d x + e y + f) / (g x + h y + 1),
  // where the first pixel's centre is (0.5, 0.5).
  std::vector<std::vector<double>> coefficients;
  std::optional<Shape> size =
      std::nullopt;                         // The result's (height, width); by default the input's.
  SampleMode mode = SampleMode::kBilinear;  // With Pillow's rounding, and a = -1 for kBicubic.
  std::vector<double> fill = {0};  // Outside the input: one level, or one for each channel.
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout = std::nullopt;  // By default, `layout`.
};

// Pillow's Image.transform, bit for bit, of a 4-D batch of uint8 with any number of channels.
Tensor pillow_transform(const TensorView& input, const PillowTransformOptions& options,
                        const Output& out = {}, const Context& context = {});
Spec infer_pillow_transform(const Spec& input, const PillowTransformOptions& options);

}  // namespace foveal

#pragma once

#include <optional>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// Each has the pixels of torchvision's function of that name on a Pillow image.
enum class Adjustment {
  // The parameter is a factor. 1 changes nothing, and 0 gives a black, flat, grey or smooth image.
  kBrightness,
  kContrast,
  kSaturation,
  kSharpness,
  kHue,        // By a part of a turn, from -0.5 to 0.5.
  kPosterize,  // To that many bits, from 0 to 8.
  kSolarize,   // Inverts the samples from that threshold up.
  // These have no parameter.
  kGrayscale,  // The result has one channel.
  kAutocontrast,
  kEqualize,
  kInvert,
};

struct AdjustOptions {
  Adjustment adjustment = Adjustment::kBrightness;
  std::vector<double> parameter;  // One value, or one for each image.
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout = std::nullopt;  // By default, `layout`.
};

// `input` is a 4-D batch of uint8, with 1 or 3 channels.
Tensor adjust(const TensorView& input, const AdjustOptions& options, const Output& out = {},
              const Context& context = {});
Spec infer_adjust(const Spec& input, const AdjustOptions& options);

}  // namespace foveal

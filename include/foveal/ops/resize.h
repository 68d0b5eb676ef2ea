#pragma once

#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

enum class ResizeMode {
  kNearest,  // torch's "nearest-exact". It ignores `antialias`.
  kBilinear,
  kBicubic,  // a = -0.5 with `antialias`, and -0.75 without.
  kLanczos,  // Three lobes. It needs `antialias`, as do the next two.
  kBox,
  kHamming,
};

// Antialiased uint8 pixels are rounded after each of the two passes, so they depend on which pass
// comes first. Pillow has changed that twice.
enum class PassOrder {
  kHorizontalFirst,  // Pillow up to 12.1.
  kPillow12,  // 12.2 and 12.3: vertical first if an image over 100 times as tall as wide shrinks.
  kPillow13,  // Vertical first if it loses rows, and more than twice as many as columns.
};

struct ResizeOptions {
  // Of the result. Both must be set.
  std::int64_t height = 0;
  std::int64_t width = 0;
  ResizeMode mode = ResizeMode::kBilinear;
  bool antialias = true;
  Layout layout = Layout::kChannelsFirst;
  std::optional<Layout> output_layout = std::nullopt;  // By default, `layout`.
  PassOrder pass_order = PassOrder::kHorizontalFirst;
  bool align_corners = false;                        // For kBilinear and kBicubic.
  std::optional<std::int64_t> depth = std::nullopt;  // Of the result, for a 5-D input.
};

// torch's interpolate of a 4-D or 5-D input. Antialiased uint8 has Pillow's pixels.
Tensor resize(const TensorView& input, const ResizeOptions& options, const Output& out = {},
              const Context& context = {});
Spec infer_resize(const Spec& input, const ResizeOptions& options);

// The gradient for the input, from the one for the result. `options` are those of the forward call,
// except that the sizes are the input's.
Tensor resize_backward(const TensorView& grad, const ResizeOptions& options, const Output& out = {},
                       const Context& context = {});
Spec infer_resize_backward(const Spec& grad, const ResizeOptions& options);

}  // namespace foveal

#pragma once

#include <optional>
#include <string_view>

#include "foveal/ops/deform_conv2d.h"

namespace foveal::ops {

// The views have any strides and may be unaligned. Only the batch and the output's channels may be
// empty.
struct Convolution {
  std::string_view op;
  TensorView input;
  TensorView offset;
  TensorView weight;
  std::optional<TensorView> bias;
  std::optional<TensorView> mask;
  DeformConv2dOptions options;
  MatrixProduct product;

  std::int64_t channels() const { return input.size(1); }
  std::int64_t taps() const { return weight.size(2) * weight.size(3); }
  std::int64_t groups() const { return channels() / weight.size(1); }
  std::int64_t offset_groups() const { return offset.size(1) / 2 / taps(); }
  // Of one image of the output.
  std::int64_t pixels() const { return offset.size(2) * offset.size(3); }
};

// Results are C-contiguous and aligned.
struct DeformConv2dPlan {
  Convolution convolution;
  MutableTensorView output;  // Not empty.
};

struct DeformConv2dBackwardPlan {
  Convolution convolution;
  TensorView grad_output;
  DeformConv2dGradients gradients;
};

void deform_conv2d_cpu(const DeformConv2dPlan& plan, const Context& context);
void deform_conv2d_backward_cpu(const DeformConv2dBackwardPlan& plan, const Context& context);

}  // namespace foveal::ops

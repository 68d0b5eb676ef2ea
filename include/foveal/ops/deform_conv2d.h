#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "foveal/context.h"
#include "foveal/function_ref.h"
#include "foveal/tensor.h"

namespace foveal {

// The caller's BLAS. It sets result[g] to a[g] times b[g], for a [G, M, K], b [G, K, N] and result
// [G, M, N], none of them empty and all float32 or all float64. `result` is C-contiguous; the
// others are too, or are the transposes of such matrices. It is called on the caller's thread, and
// may throw.
using MatrixProduct = FunctionRef<void(const Tensor& a, const Tensor& b, const Tensor& result)>;

// Each is (vertical, horizontal).
struct DeformConv2dOptions {
  std::array<std::int64_t, 2> stride = {1, 1};
  std::array<std::int64_t, 2> padding = {0, 0};
  std::array<std::int64_t, 2> dilation = {1, 1};
};

// torchvision's deformable convolution. The numbers of groups follow from the shapes:
//
//   input   [N, C, H, W]
//   offset  [N, 2 * offset groups * kh * kw, H', W'], as (y, x) for each tap of the kernel
//   weight  [O, C / groups, kh, kw]
//   bias    [O]
//   mask    [N, offset groups * kh * kw, H', W']
//
// Each has any float dtype. The result is [N, O, H', W'], with the input's.
Tensor deform_conv2d(const TensorView& input, const TensorView& offset, const TensorView& weight,
                     const std::optional<TensorView>& bias, const std::optional<TensorView>& mask,
                     const DeformConv2dOptions& options, MatrixProduct product,
                     const Context& context = {});

// Which gradients to compute. An absent bias or mask has none.
struct DeformConv2dBackwardOptions {
  bool input = true;
  bool offset = true;
  bool weight = true;
  bool bias = true;
  bool mask = true;
};

// Each is C-contiguous, with its argument's shape and dtype, and present if it was asked for.
struct DeformConv2dGradients {
  std::optional<Tensor> input;
  std::optional<Tensor> offset;
  std::optional<Tensor> weight;
  std::optional<Tensor> bias;
  std::optional<Tensor> mask;
};

DeformConv2dGradients deform_conv2d_backward(const TensorView& grad_output, const TensorView& input,
                                             const TensorView& offset, const TensorView& weight,
                                             const std::optional<TensorView>& bias,
                                             const std::optional<TensorView>& mask,
                                             const DeformConv2dOptions& options,
                                             MatrixProduct product,
                                             const DeformConv2dBackwardOptions& backward = {},
                                             const Context& context = {});

Spec infer_deform_conv2d(const Spec& input, const Spec& offset, const Spec& weight,
                         const std::optional<Spec>& bias = {}, const std::optional<Spec>& mask = {},
                         const DeformConv2dOptions& options = {});

}  // namespace foveal

#pragma once

#include <cstdint>

#include "foveal/context.h"
#include "foveal/tensor.h"

// Views have their axes in the order given here, whatever the layout. Those that are read have any
// strides and may be unaligned. Those that are written are aligned and not empty, and either
// C-contiguous or channels-last without gaps. K and all heights and widths are below 2^31.
//
// Geometry and sums are computed in RealOf the maps' dtype, to which `boxes` are converted first.
// The kernel checks each box with is_valid_roi, and refuses one with fail_invalid_roi.
namespace foveal::ops {

struct RoiAlignSampling {
  double spatial_scale;
  std::int32_t sampling_ratio;  // 0 for adaptive.
  bool aligned;
};

struct RoiAlignPlan {
  TensorView input;          // [N, C, H, W]
  TensorView boxes;          // [K, 5], of a float dtype of its own.
  MutableTensorView output;  // [K, C, bins down, bins across]
  RoiAlignSampling sampling;
};

struct RoiAlignBackwardPlan {
  TensorView grad;               // [K, C, bins down, bins across]. K may be 0.
  TensorView boxes;              // [K, 5], of a float dtype of its own.
  MutableTensorView grad_input;  // [N, C, H, W]. The kernel writes all of it.
  RoiAlignSampling sampling;
};

void roi_align_cpu(const RoiAlignPlan& plan, const Context& context);
void roi_align_cuda(const RoiAlignPlan& plan, const Context& context);

void roi_align_backward_cpu(const RoiAlignBackwardPlan& plan, const Context& context);
void roi_align_backward_cuda(const RoiAlignBackwardPlan& plan, const Context& context);

}  // namespace foveal::ops

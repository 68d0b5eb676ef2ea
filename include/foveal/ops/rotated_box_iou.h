#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// The IoU of each box of first [N, 5] with each of second [M, 5], as [N, M]. A box is (centre x,
// centre y, width, height, angle), in degrees counter-clockwise with y pointing down. One that is
// not finite, or has a side that is not positive, has an IoU of 0 with every box.
//
// The result is float64 if either input is, and else float32.
Tensor rotated_box_iou(const TensorView& first, const TensorView& second,
                       const Context& context = {});

Spec infer_rotated_box_iou(const Spec& first, const Spec& second);

}  // namespace foveal

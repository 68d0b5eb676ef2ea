#pragma once

#include <cstdint>

#include "foveal/tensor.h"

namespace foveal::python {

// The RoIs on which torchvision's kernels crash or throw: the first row of each kind, or -1.
struct RoiFaults {
  std::int64_t not_finite = -1;
  std::int64_t outside_batch = -1;
  std::int64_t inverted = -1;
};

// `rois` is float32 or float64 [K, 5], in host memory.
RoiFaults screen_rois(const TensorView& rois, std::int64_t batch_size);

}  // namespace foveal::python

#pragma once

#include "foveal/ops/gaussian_blur.h"
#include "ops/image_batch.h"

namespace foveal::ops {

struct GaussianBlurPlan {
  ImageBatch batch;
  const GaussianBlurOptions& options;
  bool is_backward;
};

void gaussian_blur_cpu(const GaussianBlurPlan& plan, const Context& context);

}  // namespace foveal::ops

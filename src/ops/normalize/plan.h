#pragma once

#include "foveal/ops/normalize.h"
#include "ops/image_batch.h"

namespace foveal::ops {

struct NormalizePlan {
  ImageBatch batch;
  const NormalizeOptions& options;
};

void normalize_cpu(const NormalizePlan& plan, const Context& context);

}  // namespace foveal::ops

#pragma once

#include <cstdint>

#include "boxes/nms.h"

namespace foveal::ops {

struct NmsPaddedPlan {
  boxes::NmsPlan nms;  // Its max_output may be 0.
  std::int64_t size;   // Of nms.kept.
  std::int64_t* count;
};

void nms_padded_cpu(const NmsPaddedPlan& plan, const Context& context);
void nms_padded_cuda(const NmsPaddedPlan& plan, const Context& context);

}  // namespace foveal::ops

#include <algorithm>

#include "ops/nms_padded/plan.h"

namespace foveal::ops {

void nms_padded_cpu(const NmsPaddedPlan& plan, const Context& context) {
  *plan.count = plan.nms.max_output > 0 ? boxes::nms_cpu(plan.nms, context) : 0;
  std::fill(plan.nms.kept + *plan.count, plan.nms.kept + plan.size, -1);
}

}  // namespace foveal::ops

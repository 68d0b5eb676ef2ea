#include "boxes/cuda/nms.h"
#include "ops/nms_padded/plan.h"

namespace foveal::ops {

void nms_padded_cuda(const NmsPaddedPlan& plan, const Context& context) {
  const cuda::Stream stream(plan.nms.op, plan.nms.boxes.device(), context);
  if (plan.size > 0) stream.fill(plan.nms.kept, 0xFF, plan.size * sizeof(std::int64_t));
  if (plan.nms.max_output == 0) return stream.zero(plan.count, sizeof(std::int64_t));
  cuda::queue_nms(stream, plan.nms, plan.count, context);
}

}  // namespace foveal::ops

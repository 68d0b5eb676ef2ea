#include <cstring>

#include "core/scratch.h"
#include "ops/grid_sample/matrices.h"
#include "ops/grid_sample/pointwise.h"

namespace foveal {

void sample_cpu(const SamplePlan& plan, const Context& context) {
  check_invertible(plan.op, plan.sampler, plan.coordinates);
  sample_pointwise(plan, context);
}

void sample_backward_cpu(const SampleBackwardPlan& plan, const Context& context) {
  if (plan.grad_output.empty()) {
    for (const auto& gradient : {plan.grad_input, plan.grad_coordinates}) {
      if (gradient && !gradient->empty()) std::memset(gradient->data(), 0, gradient->byte_count());
    }
    return;
  }
  check_invertible(plan.op, plan.sampler, plan.coordinates);
  sample_backward_pointwise(plan, context);
}

}  // namespace foveal

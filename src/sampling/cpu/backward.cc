#include <cstring>

#include "layout/copy.h"
#include "sampling/cpu/backward_pass.h"
#include "sampling/cpu/matrices.h"
#include "sampling/cpu/pointwise.h"
#include "sampling/cpu/stacked_pass.h"
#include "sampling/cpu/traversal.h"

namespace foveal::sampling {
namespace {

void clear(std::optional<MutableTensorView>& gradient) {
  if (gradient && !gradient->empty()) {
    std::memset(gradient->data(), 0, static_cast<std::size_t>(gradient->byte_count()));
  }
  gradient.reset();
}

template <class W>
void run_pass(SampleBackwardPlan plan, const Context& context) {
  const auto fits = [&](const TensorView& image) {
    return fits_lanes(plan.sampler, image, plan.grad_output);
  };
  if ((plan.grad_input && !fits(*plan.grad_input)) ||
      (plan.grad_coordinates && !fits(plan.input))) {
    return sample_backward_pointwise(plan, context);
  }
  if (write_stacked_gradients<W>(plan, context)) return;
  std::optional<DenseView> dense;
  if (!pixel_stride(plan.grad_output)) plan.grad_output = dense.emplace(plan.grad_output, context);
  write_gradients<W>(plan, context);
}

// The 16-bit floats are summed in float32, and rounded once.
void run_in_float32(SampleBackwardPlan plan, const Context& context) {
  if (!plan.grad_input) return run_pass<float>(plan, context);
  const MutableTensorView result = *plan.grad_input;
  const Scratch<float> sums(context, result.element_count());
  Strides strides = result.byte_strides();
  for (std::int64_t& stride : strides) stride *= 2;
  plan.grad_input.emplace(sums.data(), DType::kFloat32, result.shape(), strides);
  run_pass<float>(plan, context);
  convert_dense(*plan.grad_input, result, context);
}

}  // namespace

void sample_backward_cpu(const SampleBackwardPlan& given, const Context& context) {
  SampleBackwardPlan plan = given;
  if (plan.grad_output.empty()) clear(plan.grad_input);
  if (plan.grad_output.empty() || plan.sampler.mode == SampleMode::kNearest) {
    clear(plan.grad_coordinates);
  }
  if (!plan.grad_input && !plan.grad_coordinates) return;
  check_invertible(plan.op, plan.sampler, plan.coordinates);

  const Tensor grad_output = widened(plan.grad_output, context);
  plan.grad_output = grad_output;
  // The input's own gradient does not depend on its values.
  std::optional<Tensor> input;
  if (plan.grad_coordinates) plan.input = input.emplace(widened(plan.input, context));

  if (given.input.dtype() == DType::kFloat64) return run_pass<double>(plan, context);
  if (given.input.dtype() == DType::kFloat32) return run_pass<float>(plan, context);
  run_in_float32(plan, context);
}

}  // namespace foveal::sampling

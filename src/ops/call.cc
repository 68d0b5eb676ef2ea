#include "ops/call.h"

#include "core/fail.h"
#include "core/overlap.h"

namespace foveal {
namespace {

std::string_view input_name(const Operator& op, std::ptrdiff_t index) {
  const auto position = static_cast<std::size_t>(index);
  return position < op.inputs.size() ? op.inputs[position] : "an input";
}

void check_output(const Operator& op, const Spec& result, Device device, Inputs inputs,
                  const MutableTensorView& out) {
  if (!result.shape.contains(out.shape())) {
    fail_argument(op.name, "out must have shape ", result.shape, ", got ", out.shape());
  }
  if (out.dtype() != result.dtype) {
    fail_type(op.name, "out must be ", result.dtype, ", got ", out.dtype());
  }
  if (out.device() != device) {
    fail_argument(op.name, "out must be on ", device, " with the inputs, got ", out.device());
  }
  if (may_overlap_itself(out)) {
    fail_argument(op.name, "out's elements must not overlap each other, got shape ", out.shape(),
                  " with byte strides ", out.byte_strides());
  }
  for (const auto& input : inputs) {
    if (may_overlap(out, input)) {
      fail_argument(op.name, "out must not overlap ", input_name(op, &input - inputs.begin()));
    }
  }
}

}  // namespace

Device common_device(const Operator& op, Inputs inputs) {
  const Device device = inputs.size() > 0 ? inputs.begin()->get().device() : Device();
  for (const auto& input : inputs) {
    if (input.get().device() != device) {
      fail_argument(op.name, input_name(op, &input - inputs.begin()), " must be on ", device,
                    " with ", input_name(op, 0), ", got ", input.get().device());
    }
  }
  if (!device.is_cpu() && !op.has_cuda_kernel) {
    fail(ErrorCode::kDevice, op.name, input_name(op, 0), " is on ", device,
         ", and this build has no CUDA kernel for the operator");
  }
  return device;
}

Tensor prepare_output(const Operator& op, const Spec& result, Inputs inputs, const Output& out,
                      const Context& context) {
  const Device device = common_device(op, inputs);
  if (out) {
    check_output(op, result, device, inputs, *out);
    return {*out, nullptr};
  }
  if (!result.max_bytes()) {
    fail_argument(op.name, "the result, ", result, ", would have more than 2^63 bytes");
  }
  return context.allocator->allocate_result(result.shape.known().value(), result.dtype,
                                            {device, context.stream});
}

}  // namespace foveal

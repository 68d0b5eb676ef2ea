#include "foveal/ops/contiguous.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

struct ContiguousPlan {
  TensorView from;
  MutableTensorView to;
};

void copy(const ContiguousPlan& plan, const Context& context) {
  copy_view(plan.to, plan.from, context);
}

constexpr std::string_view kInputs[] = {"x"};

constexpr Descriptor<ContiguousPlan> kContiguous({.name = "contiguous",
                                                  .inputs = kInputs,
                                                  .rule = erased_rule<infer_contiguous>},
                                                 copy, FOVEAL_IF_CUDA(copy));

}  // namespace

const Operator& contiguous_operator() { return kContiguous; }

Spec infer_contiguous(const Spec& x) { return x; }

Tensor contiguous(const TensorView& x, const Output& out, const Context& context) {
  Tensor result = prepare_output(kContiguous, infer_contiguous(x.spec()), {x}, out, context);
  kContiguous.launch(x.device(), {x, result}, context);
  return result;
}

}  // namespace foveal

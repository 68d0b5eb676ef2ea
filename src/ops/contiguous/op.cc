#include "foveal/ops/contiguous.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"x"};

constexpr Descriptor<ViewCopy> kContiguous({.name = "contiguous",
                                            .inputs = kInputs,
                                            .rule = erased_rule<infer_contiguous>},
                                           run_view_copy, FOVEAL_IF_CUDA(run_view_copy));

}  // namespace

const Operator& contiguous_operator() { return kContiguous; }

Spec infer_contiguous(const Spec& x) { return x; }

Tensor contiguous(const TensorView& x, const Output& out, const Context& context) {
  Tensor result = prepare_output(kContiguous, infer_contiguous(x.spec()), {x}, out, context);
  kContiguous.launch(x.device(), {result, x}, context);
  return result;
}

}  // namespace foveal

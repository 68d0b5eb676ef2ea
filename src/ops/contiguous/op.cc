#include "foveal/ops/contiguous.h"
#include "layout/copy.h"
#include "layout/tile_plan.h"
#include "ops/call.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

constexpr std::string_view kInputs[] = {"x"};

constexpr Descriptor<ViewCopy> kContiguous({.name = "contiguous",
                                            .inputs = kInputs,
                                            .rule = type_erased<infer_contiguous>},
                                           run_view_copy, FOVEAL_IF_CUDA(run_view_copy));

}  // namespace

const Operator& contiguous_operator() { return kContiguous; }

Spec infer_contiguous(const Spec& x) { return x; }

Tensor contiguous(const TensorView& x, const Output& out, const Context& context) {
  Tensor result = prepare_output(kContiguous, infer_contiguous(x.spec()), {x}, out, context);
  kContiguous.launch(x.device(), {result, x}, context);
  return result;
}

CopyPlan plan_copy(const TensorView& x) {
  if (x.byte_count() == 0) return {{x.element_count()}, {size_of(x.dtype())}, "none"};
  // Nothing is written, so any address will do for the target.
  const MutableTensorView target(const_cast<void*>(x.data()), x.dtype(), x.shape(), x.device());
  const layout::CanonicalCopy copy = layout::canonicalize(target, x);
  CopyPlan plan{.kernel = x.device().is_cpu() ? layout::TilePlan(copy).kernel_name : "cuda"};
  for (const layout::CopyAxis& axis : copy.axes) {
    plan.shape.push_back(axis.size);
    plan.byte_strides.push_back(axis.from_stride);
  }
  return plan;
}

}  // namespace foveal

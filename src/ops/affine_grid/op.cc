#include "core/checks.h"
#include "core/real.h"
#include "foveal/ops/affine_grid.h"
#include "layout/copy.h"
#include "ops/affine_grid/plan.h"
#include "ops/call.h"
#include "ops/descriptor.h"

namespace foveal {
namespace {

struct Shapes {
  Shape theta;
  Shape grid;
};

Shapes shapes_for(std::string_view op, const Shape& size) {
  if (size.size() != 4 && size.size() != 5) {
    fail_argument(op, "size must be (N, C, H, W) or (N, C, D, H, W), got ", size);
  }
  if (*std::min_element(size.begin(), size.end()) < 0) {
    fail_argument(op, "size must not be negative, got ", size);
  }
  const int dims = size.size() - 2;
  Shapes shapes{{size[0], dims, dims + 1}, {size[0]}};
  for (int axis = 2; axis < size.size(); ++axis) shapes.grid.push_back(size[axis]);
  shapes.grid.push_back(dims);
  return shapes;
}

void check_argument(std::string_view op, std::string_view name, const Spec& spec,
                    const Shape& expected, const Shape& size) {
  check_dtype(op, name, spec.dtype, kFloatDTypes);
  if (!spec.shape.contains(expected)) {
    fail_argument(op, name, " must have shape ", expected, " for size ", size, ", got ",
                  spec.shape);
  }
}

Spec infer_backward(const Spec& grad_grid, const AffineGridOptions& options) {
  const Shapes shapes = shapes_for("affine_grid_backward", options.size);
  check_argument("affine_grid_backward", "grad_grid", grad_grid, shapes.grid, options.size);
  return {shapes.theta, grad_grid.dtype};
}

constexpr std::string_view kForwardInputs[] = {"theta"};
constexpr std::string_view kBackwardInputs[] = {"grad_grid"};
constexpr std::string_view kAttributes[] = {"size", "align_corners"};

constexpr Descriptor<ops::AffineGridPlan> kForward({.name = "affine_grid",
                                                    .inputs = kForwardInputs,
                                                    .attributes = kAttributes,
                                                    .dtypes = kFloatDTypes,
                                                    .rule = type_erased<infer_affine_grid>},
                                                   ops::affine_grid_cpu,
                                                   FOVEAL_IF_CUDA(ops::affine_grid_cuda));

constexpr Descriptor<ops::AffineGridPlan> kBackward({.name = "affine_grid_backward",
                                                     .inputs = kBackwardInputs,
                                                     .attributes = kAttributes,
                                                     .dtypes = kFloatDTypes,
                                                     .rule = type_erased<infer_backward>},
                                                    ops::affine_grid_backward_cpu,
                                                    FOVEAL_IF_CUDA(ops::affine_grid_backward_cuda));

Tensor run(const Descriptor<ops::AffineGridPlan>& op, const TensorView& from, const Spec& spec,
           const AffineGridOptions& options, const Output& out, const Context& context) {
  Tensor result = prepare_output(op, spec, {from}, out, context);
  if (result.empty()) return result;
  const Shape& size = options.size;
  const int dims = size.size() - 2;
  const DenseView dense(from, context);
  write_dense(result, context, [&](const MutableTensorView& to) {
    op.launch(from.device(),
              {dense, to, dims, size[0], dims == 3 ? size[2] : 1, size[dims], size[dims + 1],
               options.align_corners},
              context);
  });
  return result;
}

}  // namespace

const Operator& affine_grid_operator() { return kForward; }
const Operator& affine_grid_backward_operator() { return kBackward; }

Spec infer_affine_grid(const Spec& theta, const AffineGridOptions& options) {
  const Shapes shapes = shapes_for(kForward.name, options.size);
  check_argument(kForward.name, "theta", theta, shapes.theta, options.size);
  return {shapes.grid, theta.dtype};
}

Tensor affine_grid(const TensorView& theta, const AffineGridOptions& options, const Output& out,
                   const Context& context) {
  return run(kForward, theta, infer_affine_grid(theta.spec(), options), options, out, context);
}

Tensor affine_grid_backward(const TensorView& grad_grid, const AffineGridOptions& options,
                            const Output& out, const Context& context) {
  return run(kBackward, grad_grid, infer_backward(grad_grid.spec(), options), options, out,
             context);
}

}  // namespace foveal

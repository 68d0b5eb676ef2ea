#pragma once

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

struct AffineGridOptions {
  Shape size;  // Of the image to be made: (N, C, H, W) or (N, C, D, H, W).
  bool align_corners = false;
};

// The grid that torch.nn.functional.affine_grid makes of `theta`, [N, 2, 3] or [N, 3, 4].
Tensor affine_grid(const TensorView& theta, const AffineGridOptions& options,
                   const Output& out = {}, const Context& context = {});

Spec infer_affine_grid(const Spec& theta, const AffineGridOptions& options);

// The gradient of theta, given that of the grid.
Tensor affine_grid_backward(const TensorView& grad_grid, const AffineGridOptions& options,
                            const Output& out = {}, const Context& context = {});

}  // namespace foveal

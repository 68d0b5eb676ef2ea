"""Every hook on torch, and on the libraries that build on it.

Nothing here imports those libraries, since a program that never uses one should not pay seconds.
"""

from foveal._takeover import Hook
from foveal.torch import _transformers
from foveal.torch._inductor import Inductor
from foveal.torch._install import require_recent_torch
from foveal.torch._overrides import (
    affine_grid,
    batched_nms,
    copies,
    deformable,
    detection,
    images,
    sampling,
    upsampling,
)

require_recent_torch()

HOOKS: tuple[type[Hook], ...] = (
    copies.Clone,
    sampling.GridSampler2d,
    sampling.GridSampler2dBackward,
    sampling.GridSampler3d,
    sampling.GridSampler3dBackward,
    affine_grid.AffineGrid,
    affine_grid.AffineGridBackward,
    *upsampling.HOOKS,
    detection.Nms,
    batched_nms.LoopOverClasses,
    detection.RotatedIou,
    detection.RoiAlign,
    detection.RoiAlignBackward,
    detection.RoiPool,
    detection.RoiPoolBackward,
    deformable.DeformConv2d,
    deformable.DeformConv2dBackward,
    *images.HOOKS,
    *_transformers.HOOKS,
    Inductor,
)

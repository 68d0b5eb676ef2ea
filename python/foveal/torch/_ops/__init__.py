"""`torch.ops.foveal.*`. Importing a family's module defines its operators."""

import torch

from foveal.torch._ops import augmentation, deformable, layout, resize, rois, sampling, suppression
from foveal.torch._ops.calls import call

__all__ = [
    "augmentation",
    "call",
    "deformable",
    "layout",
    "ops",
    "resize",
    "rois",
    "sampling",
    "suppression",
]

ops = torch.ops.foveal

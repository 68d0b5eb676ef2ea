"""torchvision's `batched_nms`, which is Python and has no operator.

Up to 1,000 boxes it shifts each class apart and calls `nms`, which we already serve. Beyond that it
loops over the classes in a function of its own. Replacing only that function keeps torchvision's
choice between the two, and reaches programs that imported `batched_nms` by name.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._torch_route import is_observed
from foveal.torch._overrides.override import FULL_FLOATS, Override, Reason, make_kernel

_LOOP = "_batched_nms_vanilla"


class LoopOverClasses(Override):
    name = "torchvision::nms"

    def serve(
        self, boxes: Tensor, scores: Tensor, classes: Tensor, iou_threshold: float
    ) -> Tensor | Reason:
        if (
            boxes.dtype not in FULL_FLOATS
            or scores.dtype is not boxes.dtype
            or classes.is_complex()
        ):
            return "batched_nms: dtype"
        ids = classes.long()
        if classes.is_floating_point() and not torch.equal(ids.to(classes.dtype), classes):
            return "batched_nms: classes that are not whole numbers"
        keep = _core.batched_nms(boxes, scores, ids, iou_threshold, None, None)
        kept = scores.detach()[keep]
        if (kept[:-1] > kept[1:]).all():
            return keep
        # torchvision leaves ties to an unstable sort, so that sort must see the same input.
        keep = torch.zeros_like(scores, dtype=torch.bool).index_fill_(0, keep, True).nonzero()[:, 0]
        return keep[scores.detach()[keep].sort(descending=True)[1]]


def replace_batched_nms() -> Callable[[], None]:
    """Return what restores it."""
    from torchvision.ops import boxes as module

    original = getattr(module, _LOOP, None)
    if original is None:
        return lambda: None
    kernel = make_kernel(LoopOverClasses(original))

    # The copied attributes lead TorchScript to torchvision's own source.
    @functools.wraps(original)
    def loop(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
        if is_observed(torch) or not all(map(_is_plain, (boxes, scores, idxs))):
            return original(boxes, scores, idxs, iou_threshold)
        return kernel(boxes, scores, idxs, iou_threshold)

    setattr(module, _LOOP, loop)
    return lambda: setattr(module, _LOOP, original)


def _is_plain(tensor: Tensor) -> bool:
    return type(tensor) is Tensor and tensor.is_cpu

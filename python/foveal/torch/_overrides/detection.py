"""torchvision's nms and RoI operators."""

from torch import Tensor

from foveal import _core
from foveal.torch._overrides.override import DTYPE, FULL_FLOATS, Override, Reason


class Nms(Override):
    name = "torchvision::nms"

    def serve(self, boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor | Reason:
        if boxes.dtype not in FULL_FLOATS or scores.dtype is not boxes.dtype:
            return DTYPE
        keep: Tensor = _core.nms(boxes, scores, iou_threshold, None, None)
        return keep

"""torchvision's `batched_nms`, which is Python and has no operator.

Up to 1,000 boxes it shifts each class apart and calls `nms`, which we already serve. Beyond that it
loops over the classes in a function of its own. Replacing only that function keeps torchvision's
choice between the two, and reaches programs that imported `batched_nms` by name.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import Example, Reason, example
from foveal.torch._hook import FULL_FLOATS, NOT_PLAIN, TensorFunctionHook, are_plain, noise
from foveal.torch._overrides.detection import example_boxes


class LoopOverClasses(TensorFunctionHook):
    name = "torchvision::nms"
    module = "torchvision.ops.boxes"
    function = "_batched_nms_vanilla"

    def serve(
        self, boxes: Tensor, scores: Tensor, classes: Tensor, iou_threshold: float
    ) -> Tensor | Reason:
        if not are_plain(boxes, scores, classes):
            return f"batched_nms: {NOT_PLAIN}"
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

    def examples(self) -> Iterator[Example]:
        yield example(example_boxes(24), noise(24), noise(24, high=2, dtype=torch.int64), 0.3)

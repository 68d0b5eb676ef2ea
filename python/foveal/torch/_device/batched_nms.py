"""torchvision's `batched_nms`, which is Python and chooses its method by the device.

On CPU it treats the classes apart from 1,000 boxes on, and below that shifts them apart and calls
`nms`. The two can round differently, so the device changes over at the same size.
"""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor

from foveal._torch_private import is_observed
from foveal.torch._device.host import device_kernel, is_on_device
from foveal.torch._overrides.batched_nms import LoopOverClasses

_MOST_SHIFTED_COORDINATES = 4000


def serve_batched_nms() -> None:
    from torchvision.ops import boxes as module

    loop = LoopOverClasses(module._batched_nms_vanilla).entry()
    kernel = device_kernel("foveal::batched_nms", loop)
    for name in ("_batched_nms_coordinate_trick", "_batched_nms_vanilla"):
        setattr(module, name, _diverted(getattr(module, name), kernel))


def _diverted(original: Callable[..., Any], kernel: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
        is_ours = (
            not is_observed() and is_on_device(boxes) and boxes.numel() > _MOST_SHIFTED_COORDINATES
        )
        return (kernel if is_ours else original)(boxes, scores, idxs, iou_threshold)

    return method

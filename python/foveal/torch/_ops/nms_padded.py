"""torch.ops.foveal.nms_padded."""

import torch
from torch import Tensor

import foveal
from foveal import _core
from foveal.torch._ops._define import define, spec_of


def _fake(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    classes: Tensor | None,
    max_output: int | None,
    score_threshold: float | None,
) -> tuple[Tensor, Tensor]:
    foveal.infer(
        "nms_padded", spec_of(boxes), spec_of(scores), iou_threshold, max_output=max_output
    )
    size = boxes.shape[0] if max_output is None else max_output
    return boxes.new_empty(size, dtype=torch.int64), boxes.new_empty((), dtype=torch.int64)


define(
    "nms_padded(Tensor boxes, Tensor scores, float iou_threshold, Tensor? classes,"
    " int? max_output, float? score_threshold) -> (Tensor, Tensor)",
    _core.nms_padded,
    fake=_fake,
)

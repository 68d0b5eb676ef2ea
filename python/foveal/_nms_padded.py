"""Suppression with results of fixed shapes."""

from foveal import _core
from foveal._arrays import Array, needs_torch_op


def nms_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    classes: Array | None = None,
    max_output: int | None = None,
    score_threshold: float | None = None,
) -> tuple[Array, Array]:
    """Return the indices of `nms`, or with `classes` of `batched_nms`, padded with -1, and a count.

    There are always `max_output` indices, or without it as many as boxes, and the count is a 0-D
    array. On CUDA the call never waits for the device, so a CUDA graph can capture it.
    """
    arguments = boxes, scores, iou_threshold, classes, max_output, score_threshold
    function = _core.nms_padded
    if needs_torch_op(boxes, scores):
        from foveal.torch._ops import ops

        function = ops.nms_padded
    indices, count = function(*arguments)
    return indices, count

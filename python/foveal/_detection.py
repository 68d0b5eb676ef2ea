"""Non-maximum suppression and the operators on regions of interest (RoIs)."""

import sys
from collections.abc import Sequence

from foveal import _core
from foveal._arrays import Array, Layout, as_pair
from foveal._roi_boxes import joined
from foveal._torch_route import needs_torch, through_torch


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    max_output: int | None = None,
    score_threshold: float | None = None,
) -> Array:
    """Return the int64 indices of the boxes that greedy non-maximum suppression keeps.

    `boxes` is [N, 4] (x1, y1, x2, y2) and `scores` is [N]. A box is suppressed if its IoU with a
    better, kept box is above `iou_threshold`. The indices and their order, by descending score, are
    those of `torchvision.ops.nms` on a CPU. `max_output` gives only the first so many, and saves
    the work for the rest. With `score_threshold`, only scores above it take part.
    """
    if needs_torch(boxes):
        return through_torch("nms", boxes, scores, iou_threshold, max_output, score_threshold)
    return _core.nms(boxes, scores, iou_threshold, max_output, score_threshold)


def batched_nms(
    boxes: Array,
    scores: Array,
    classes: Array,
    iou_threshold: float,
    *,
    max_output: int | None = None,
    score_threshold: float | None = None,
) -> Array:
    """Return the indices that `nms` keeps within each class, by descending score and then by index.

    `classes` is [N], any whole numbers. `max_output` counts all classes together.
    """
    options = iou_threshold, max_output, score_threshold
    if needs_torch(boxes):
        return through_torch("batched_nms", boxes, scores, classes, *options)
    return _core.batched_nms(boxes, scores, classes, *options)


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
    if needs_torch(boxes):
        indices, count = through_torch("nms_padded", *arguments)
    else:
        indices, count = _core.nms_padded(*arguments)
    return indices, count


def rotated_box_iou(first: Array, second: Array) -> Array:
    """Return the IoU of each box of `first`, [N, 5], with each of `second`, [M, 5], as [N, M].

    A box is torchvision's "cxcywhr": its centre, width, height and angle, in degrees
    counter-clockwise. One without a positive, finite area has an IoU of 0 with every box. The
    result is float64 if either input is, and else float32. It carries no gradient.
    """
    if needs_torch(first):
        return through_torch("rotated_box_iou", first, second)
    return _core.rotated_box_iou(first, second)


def rotated_nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    classes: Array | None = None,
    max_output: int | None = None,
    score_threshold: float | None = None,
) -> Array:
    """Return `nms`, or with `classes` `batched_nms`, of [N, 5] boxes by their `rotated_box_iou`."""
    arguments = boxes, scores, iou_threshold, classes, max_output, score_threshold
    if needs_torch(boxes):
        return through_torch("rotated_nms", *arguments)
    return _core.rotated_nms(*arguments)


def onnx_nms(
    boxes: Array,
    scores: Array,
    max_output_per_class: int,
    iou_threshold: float,
    score_threshold: float | None = None,
    *,
    center_point_box: bool = False,
) -> Array:
    """Return ONNX's NonMaxSuppression: int64 [K, 3], with rows of (batch, class, box).

    `boxes` is [B, N, 4], two opposite corners or, with `center_point_box`, the centre and the size.
    `scores` is [B, C, N], and NaN scores are dropped. `iou_threshold` is from 0 to 1 and is rounded
    to float32. Rows are ordered by batch, class, descending score and index.
    """
    options = max_output_per_class, iou_threshold, score_threshold, center_point_box
    if needs_torch(boxes):
        return through_torch("onnx_nms", boxes, scores, *options)
    return _core.onnx_nms(boxes, scores, *options)


def decode_detections(
    predictions: Array,
    score_threshold: float,
    iou_threshold: float,
    *,
    max_output: int | None = 300,
    multi_label: bool = False,
    class_agnostic: bool = False,
) -> list[Array]:
    """Return each image's detections as float32 [K, 6]: x1, y1, x2, y2, score and class.

    `predictions` is a YOLO-style head [B, 4 + C, N]: centre x, centre y, width, height and class
    probabilities. A candidate is an anchor's best class, or with `multi_label` each of its classes,
    with a score above `score_threshold`. They go through `batched_nms`, or with `class_agnostic`
    through `nms`. The results carry no gradient.
    """
    options = score_threshold, iou_threshold, max_output, multi_label, class_agnostic
    if needs_torch(predictions):
        return list(through_torch("decode_detections", predictions, *options))
    return _core.decode_detections(predictions, *options)


def roi_align(
    input: Array,
    boxes: Array | Sequence[Array],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return torchvision's RoIAlign, [K, C, height, width]: each bin is a mean of bilinear samples.

    `input` is [N, C, H, W]. `boxes` is [K, 5] (batch index, x1, y1, x2, y2) or a list of [L, 4]
    arrays, one for each image. `spatial_scale` takes their coordinates to the input's. A bin has
    `sampling_ratio` samples along each axis or, if that is not positive, about one per pixel.
    `aligned` puts pixel centres at half-integers. Gradients reach `input`.
    """
    rois = joined("roi_align", boxes, input)
    options = spatial_scale, sampling_ratio, aligned, layout, output_layout
    if out is None and needs_torch(input):
        return through_torch("roi_align", input, rois, as_pair(output_size), *options)
    return _core.roi_align(input, rois, output_size, *options, out)


def roi_pool(
    input: Array,
    boxes: Array | Sequence[Array],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return torchvision's RoIPool, [K, C, height, width]: each bin is the largest of its pixels.

    The arguments are those of `roi_align`. Gradients reach `input`.
    """
    rois = joined("roi_pool", boxes, input)
    options = spatial_scale, layout, output_layout
    if out is None and needs_torch(input):
        arguments = input, rois, as_pair(output_size), *options
        # The argmax only saves the backward pass some work, and ONNX has no form for it.
        if sys.modules["torch"].compiler.is_exporting():
            return through_torch("roi_pool", *arguments)
        return through_torch("roi_pool_with_argmax", *arguments)[0]
    return _core.roi_pool(input, rois, output_size, *options, out)

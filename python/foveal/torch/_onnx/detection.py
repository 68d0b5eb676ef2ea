"""The NMS family and the RoI operators."""

from collections.abc import Sequence

import numpy as np

from foveal.torch._onnx.graph import FLOAT, INT64, LAST, Graph, Value, real_dtype

__all__ = [
    "batched_nms",
    "decode_detections",
    "nms",
    "nms_padded",
    "onnx_nms",
    "roi_align",
    "roi_pool",
]


def nms(
    graph: Graph,
    boxes: Value,
    scores: Value,
    iou_threshold: float,
    max_output: int | None,
    score_threshold: float | None,
    classes: Value = None,
) -> Value:
    values = graph.Cast(scores, to=real_dtype(scores))
    candidates = graph.count_to(graph.length(scores, 0))
    if score_threshold is not None:
        passes = graph.Greater(values, _threshold(graph, score_threshold, scores))
        candidates = graph.Compress(candidates, passes)
    boxes, values, classes = (
        x if x is None else graph.Gather(x, candidates) for x in (boxes, values, classes)
    )
    return graph.Gather(candidates, _keep(graph, boxes, values, classes, iou_threshold, max_output))


batched_nms = nms


def nms_padded(
    graph: Graph, boxes: Value, max_output: int | None, **arguments: Value
) -> list[Value]:
    kept = nms(graph, boxes, max_output=max_output, **arguments)
    count = graph.Shape(kept)
    size = graph.length(boxes, 0) if max_output is None else graph.sizes(max_output)
    return [
        graph.Pad(kept, graph.sizes(0, size - count), graph.constant(-1, INT64)),
        graph.Size(kept),
    ]


def onnx_nms(
    graph: Graph,
    boxes: Value,
    scores: Value,
    max_output_per_class: int,
    iou_threshold: float,
    score_threshold: float | None,
    center_point_box: bool,
) -> Value:
    return graph.NonMaxSuppression(
        graph.Cast(boxes, to=FLOAT),
        graph.Cast(scores, to=FLOAT),
        graph.sizes(max_output_per_class),
        graph.constant([iou_threshold], FLOAT),
        None
        if score_threshold is None
        else graph.Cast(_threshold(graph, score_threshold, scores), to=FLOAT),
        center_point_box=int(center_point_box),
    )


def decode_detections(
    graph: Graph,
    predictions: Value,
    score_threshold: float,
    iou_threshold: float,
    max_output: int | None,
    multi_label: bool,
    class_agnostic: bool,
) -> list[Value]:
    if not isinstance(predictions.shape[0], int):
        graph.refuse("a list of results for a dynamic batch")
    heads = graph.Cast(graph.Transpose(predictions, perm=[0, 2, 1]), to=real_dtype(predictions))
    threshold = _threshold(graph, score_threshold, predictions)
    half = graph.constant(0.5, real_dtype(predictions))

    def decode(head: Value) -> Value:
        table = graph.columns(head, 4)
        if multi_label:
            pairs = graph.NonZero(graph.Greater(table, threshold))
            anchors, classes = graph.Gather(pairs, 0), graph.Gather(pairs, 1)
            scores = graph.GatherND(table, graph.Transpose(pairs))
        else:
            best = graph.ReduceMax(table, [1], keepdims=0)
            anchors = graph.Gather(graph.NonZero(graph.Greater(best, threshold)), 0)
            classes = graph.Gather(graph.ArgMax(table, axis=1, keepdims=0), anchors)
            scores = graph.Gather(best, anchors)
        centres = graph.Gather(graph.columns(head, 0, 2), anchors)
        halves = graph.Gather(graph.columns(head, 2, 4), anchors) * half
        boxes = graph.Concat(centres - halves, centres + halves, axis=1)
        groups = None if class_agnostic else classes
        kept = _keep(graph, boxes, scores, groups, iou_threshold, max_output)
        fields = boxes, graph.Unsqueeze(scores, [1]), graph.Unsqueeze(classes, [1])
        return graph.Gather(graph.Concat(*(graph.Cast(x, to=FLOAT) for x in fields), axis=1), kept)

    return [decode(graph.Gather(heads, image)) for image in range(predictions.shape[0])]


def roi_align(
    graph: Graph,
    input: Value,
    boxes: Value,
    output_size: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    layout: str,
    output_layout: str | None,
) -> Value:
    rois = graph.Cast(boxes, to=real_dtype(input))
    bins = graph.RoiAlign(
        graph.channels_first(input, layout),
        graph.columns(rois, 1),
        graph.Cast(graph.Gather(rois, 0, axis=1), to=INT64),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
        output_height=output_size[0],
        output_width=output_size[-1],
        sampling_ratio=max(sampling_ratio, 0),
        spatial_scale=spatial_scale,
    )
    return graph.stored_like(input, bins, output_layout or layout)


def roi_pool(
    graph: Graph,
    input: Value,
    boxes: Value,
    output_size: Sequence[int],
    spatial_scale: float,
    layout: str,
    output_layout: str | None,
) -> Value:
    bins = graph.MaxRoiPool(  # ONNX Runtime has no kernel for float64.
        graph.Cast(graph.reordered(input, input.rank, layout), to=FLOAT),
        graph.Cast(boxes, to=FLOAT),
        pooled_shape=[output_size[0], output_size[-1]],
        spatial_scale=spatial_scale,
    )
    return graph.stored_like(input, bins, output_layout or layout)


def _threshold(graph: Graph, threshold: float, scores: Value) -> Value:
    """Rounded to the scores' dtype."""
    return graph.constant(np.array([threshold]).astype(scores.dtype.numpy()), real_dtype(scores))


def _keep(
    graph: Graph, boxes: Value, scores: Value, classes: Value, iou: float, max_output: int | None
) -> Value:
    """The indices that greedy suppression keeps, by descending score and then by index."""
    if not 0 <= iou <= 1:
        graph.refuse("an iou_threshold outside 0 to 1")
    # A float32 IoU is above this exactly when it is above the double.
    single = np.float32(iou)
    single = np.nextafter(single, np.float32(0)) if float(single) > iou else single

    count = graph.Shape(scores)
    _, order = graph.TopK(scores, count)
    corners = graph.Cast(graph.Gather(boxes, order), to=FLOAT)
    # ONNX would turn an inverted box over. Emptied, it is kept and suppresses nothing.
    low = graph.columns(corners, 0, 2)
    corners = graph.Concat(low, graph.Max(low, graph.columns(corners, 2)), axis=1)
    # A box's score becomes its place from the end, in its class's row, and 0 in the others.
    table = graph.Unsqueeze(graph.Cast(count - graph.count_to(count), to=FLOAT), [0])
    if classes is not None:
        labels = graph.Cast(graph.Gather(classes, order), to=INT64)
        is_member = graph.Equal(graph.Unsqueeze(graph.Unique(labels)[0], [1]), labels)
        table = table * graph.Cast(is_member, to=FLOAT)
    limit = graph.sizes(LAST if max_output is None else max_output)
    rows = graph.NonMaxSuppression(
        graph.Unsqueeze(corners, [0]),
        graph.Unsqueeze(table, [0]),
        graph.Min(limit, count),
        graph.constant([single], FLOAT),
        graph.constant([0], FLOAT),
    )
    places = graph.Gather(rows, 2, axis=1)
    best, _ = graph.TopK(places, graph.Min(limit, graph.Shape(places)), largest=0)
    return graph.Gather(order, best)

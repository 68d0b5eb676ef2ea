"""The NMS family and the RoI operators, against torchvision, ONNX Runtime and OpenCV."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal import _core
from foveal._bench import scenes
from foveal._bench.scenes import Floats
from foveal._bench.workload import (
    Case,
    Peer,
    Settings,
    Target,
    Unavailable,
    Workload,
    equal,
    needed_module,
    peer_module,
    within,
)

IOU = 0.5
_CLASSES = 80
_SCORE_THRESHOLD = 0.25
_MAX_DETECTIONS = 300

_FEATURES = (1, 256, 200, 304)
_BINS = (7, 7)
_SCALE = 0.25
_RATIO = 2


def workloads(settings: Settings) -> Iterator[Workload]:
    def row(name: str, prepare: Callable[..., Case], *arguments: Any) -> Workload:
        return Workload(name, partial(prepare, settings, *arguments))

    for count, target in [(100, 3), (1_000, 6), (5_000, 20), (30_000, 50)]:
        yield row(f"nms, {count:,} clustered", _nms, "clustered", count, target)
    for count, target in [(5_000, 100), (30_000, 700)]:
        yield row(f"nms, {count:,} scattered", _nms, "scattered", count, target)
    yield row("nms, 1,000,000 against 100,000 scattered", _growth)
    for count, target in [(5_000, 40), (30_000, 16)]:
        name = f"batched_nms, {_CLASSES} classes, {count:,} clustered"
        yield row(name, _batched_nms, count, target)
    for count, target in [(200, 12), (8_000, 25)]:
        yield row(f"decode_detections, 84x8400, {count:,} candidates", _decode, count, target)
    yield row("rotated_box_iou, 2,000 by 2,000 scattered", _rotated_iou)
    yield row("rotated_nms, 10,000 clustered", _rotated_nms)
    rois = "1x256x200x304, 1,000 rois"
    yield row(f"roi_align, {rois}", _roi_align, False, 20)
    yield row(f"roi_align, {rois}, channels-last", _roi_align, True, 20)
    yield row(f"roi_align backward, {rois}", _roi_align_backward)
    yield row(f"roi_pool, {rois}", _roi_pool)


def scored_boxes(kind: str, count: int, side: float = 4096) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    is_clustered = kind == "clustered"
    boxes = scenes.clustered(rng, count)[0] if is_clustered else scenes.scattered(rng, count, side)
    # They are distinct, because the peers order ties differently.
    return boxes, ((rng.permutation(count) + 1) / count).astype(np.float32)


def nms_case(settings: Settings, boxes: Floats, scores: Floats, classes: Any = None) -> Case:
    """`nms`, or with classes `batched_nms`, beside every peer that is installed."""
    arrays = (boxes, scores) if classes is None else (boxes, scores, classes)
    name = "nms" if classes is None else "batched_nms"
    peers = []
    if torchvision := peer_module("torchvision", settings):
        arrays = tuple(map(peer_module("torch", settings).from_numpy, arrays))
        peers.append(
            Peer("torchvision", partial(getattr(torchvision.ops, name), *arrays, IOU), equal)
        )
    if (onnx := peer_module("onnx", settings)) and (
        runtime := peer_module("onnxruntime", settings)
    ):
        peers.append(_onnx_runtime(onnx, runtime, settings, boxes, scores, classes))
    if cv2 := peer_module("cv2", settings):
        rectangles = np.concatenate(
            [boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1, dtype=float
        )
        if classes is None:
            call = partial(cv2.dnn.NMSBoxes, rectangles, scores, 0, IOU)
        else:
            call = partial(cv2.dnn.NMSBoxesBatched, rectangles, scores, np.int32(classes), 0, IOU)
        peers.append(Peer("OpenCV", call, equal))
    if lsnms := peer_module("lsnms", settings):
        # It moves the classes apart, which takes coordinates that are not negative.
        moved = boxes if classes is None else boxes - float(boxes.min())
        peers.append(Peer("lsnms", partial(lsnms.nms, moved, scores, IOU, 0.0, classes), equal))
    return Case(partial(getattr(foveal, name), *arrays, IOU), peers)


def _onnx_runtime(
    onnx: Any, runtime: Any, settings: Settings, boxes: Floats, scores: Floats, classes: Any
) -> Peer:
    table = scores[None] if classes is None else scores * (classes == np.arange(_CLASSES)[:, None])
    feeds = {
        "boxes": boxes[None],
        "scores": table[None],
        "max_output": np.array([len(boxes)]),
        "iou_threshold": np.array([IOU], np.float32),
        "score_threshold": np.zeros(1, np.float32),
    }
    helper = onnx.helper
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feeds.items()
    ]
    output = helper.make_tensor_value_info("kept", onnx.TensorProto.INT64, None)
    node = helper.make_node("NonMaxSuppression", list(feeds), ["kept"])
    graph = helper.make_graph([node], "nms", inputs, [output])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 11)])
    options = runtime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return Peer(
        "ONNX Runtime",
        lambda: session.run(None, feeds)[0],
        lambda ours, rows: equal(np.sort(np.asarray(ours)), np.sort(rows[:, 2])),
    )


def _with_targets(case: Case, count: int, target: float) -> Case:
    targets = [Target(target, ("torchvision",))]
    if count >= 1_000:
        targets.append(Target(max(3, target / 5), ("ONNX Runtime",)))
    return Case(case.call, case.peers, targets)


def _nms(settings: Settings, kind: str, count: int, target: float) -> Case:
    return _with_targets(nms_case(settings, *scored_boxes(kind, count)), count, target)


def _batched_nms(settings: Settings, count: int, target: float) -> Case:
    classes = np.random.default_rng(1).integers(_CLASSES, size=count)
    case = nms_case(settings, *scored_boxes("clustered", count), classes)
    return _with_targets(case, count, target)


def _growth(settings: Settings) -> Case:
    """Ten times the boxes, at the same density, may take 15 times as long."""
    many = scored_boxes("scattered", 1_000_000, 4096 * 10**0.5)
    fewer = scored_boxes("scattered", 100_000)
    yardstick = Peer("a tenth of the boxes", lambda: foveal.nms(*fewer, IOU), None)
    return Case(lambda: foveal.nms(*many, IOU), [yardstick], [Target(1 / 15, (yardstick.name,))])


def _torch(settings: Settings) -> tuple[Any, Any]:
    torchvision = needed_module("torchvision", settings)
    return peer_module("torch", settings), torchvision.ops


def _decode(settings: Settings, candidates: int, target: float) -> Case:
    torch, ops = _torch(settings)
    head = torch.from_numpy(scenes.yolo_head(np.random.default_rng(0), candidates))

    def vectorised() -> Any:
        scores, classes = head[0, 4:].max(0)
        (passed,) = torch.where(scores > _SCORE_THRESHOLD)
        centers, sizes = head[0, :4, passed].T.chunk(2, 1)
        boxes = torch.cat([centers - sizes / 2, centers + sizes / 2], 1)
        scores, classes = scores[passed], classes[passed]
        kept = ops.batched_nms(boxes, scores, classes, IOU)[:_MAX_DETECTIONS]
        return torch.cat([boxes[kept], scores[kept, None], classes[kept, None]], 1)

    decode = partial(foveal.decode_detections, max_output=_MAX_DETECTIONS)
    return Case(
        lambda: decode(head, _SCORE_THRESHOLD, IOU)[0],
        [Peer("torchvision", vectorised, equal)],
        [Target(target, ("torchvision",))],
    )


def _rotated_peer(settings: Settings) -> tuple[Any, Any]:
    torch, _ = _torch(settings)
    if not hasattr(torch.ops.torchvision, "box_iou_rotated"):
        raise Unavailable("this torchvision has no IoU of rotated boxes")
    return torch, torch.ops.torchvision.box_iou_rotated


def _rotated_iou(settings: Settings) -> Case:
    torch, iou = _rotated_peer(settings)
    boxes = torch.tensor(scenes.rotated(np.random.default_rng(0), "scattered", 4_000)).chunk(2)
    return Case(
        partial(foveal.rotated_box_iou, *boxes),
        [Peer("torchvision", partial(iou, *boxes), within(1e-4))],
        [Target(20, ("torchvision",))],
    )


def _rotated_nms(settings: Settings) -> Case:
    torch, iou = _rotated_peer(settings)
    rng = np.random.default_rng(0)
    boxes = torch.tensor(scenes.rotated(rng, "clustered", 10_000))
    scores = torch.tensor(rng.permutation(len(boxes)), dtype=torch.float32)

    def greedy() -> Any:
        kept, rest = [], scores.argsort(descending=True)
        while len(rest):
            best, rest = rest[:1], rest[1:]
            kept.append(best)
            rest = rest[iou(boxes[best], boxes[rest])[0] <= IOU]
        return torch.cat(kept)

    return Case(
        partial(foveal.rotated_nms, boxes, scores, IOU),
        [Peer("torchvision", greedy, equal)],
        [Target(50, ("torchvision",))],
    )


def _features_and_rois(torch: Any) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    image = int(_FEATURES[2] / _SCALE), int(_FEATURES[3] / _SCALE)
    features = rng.standard_normal(_FEATURES, np.float32)
    return torch.tensor(features), torch.tensor(scenes.rois(rng, 1_000, image, (16, 112)))


def _roi_case(ours: Callable[[], Any], theirs: Callable[[], Any], target: float) -> Case:
    return Case(
        ours,
        [Peer("torchvision", theirs, within(1e-5))],
        [Target(target, ("torchvision",))],
        moved_bytes=4 * int(np.prod(_FEATURES) + 1_000 * _FEATURES[1] * np.prod(_BINS)),
    )


def _roi_align(settings: Settings, channels_last: bool, target: float) -> Case:
    torch, ops = _torch(settings)
    features, rois = _features_and_rois(torch)
    if channels_last:
        features = features.contiguous(memory_format=torch.channels_last)
    arguments = features, rois, _BINS, _SCALE, _RATIO
    return _roi_case(
        partial(foveal.roi_align, *arguments), partial(ops.roi_align, *arguments), target
    )


def _roi_align_backward(settings: Settings) -> Case:
    torch, _ = _torch(settings)
    features, rois = _features_and_rois(torch)
    grad = foveal.roi_align(features, rois, _BINS, _SCALE, _RATIO)
    theirs = torch.ops.torchvision._roi_align_backward
    return _roi_case(
        lambda: _core.roi_align_backward(
            grad, rois, _FEATURES, _BINS, _SCALE, _RATIO, False, "channels_first", None
        ),
        lambda: theirs(grad, rois, _SCALE, *_BINS, *_FEATURES, _RATIO, False),
        35,
    )


def _roi_pool(settings: Settings) -> Case:
    torch, ops = _torch(settings)
    arguments = *_features_and_rois(torch), _BINS, _SCALE
    return _roi_case(partial(foveal.roi_pool, *arguments), partial(ops.roi_pool, *arguments), 13)

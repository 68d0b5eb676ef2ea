"""Inference, and the errors that it shares with real calls."""

import re

import numpy as np
import pytest

import foveal
from foveal import InvalidArgument, Spec, UnsupportedType

ANY = Spec(None)
MAP = Spec((2, (3, 8), None, None), "float16")


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shape"),
    [
        ("nms", [Spec((100, 4)), Spec((100,)), 0.5], {}, [(1, 100)]),
        ("nms", [Spec((0, 4)), ANY, 0.5], {}, [0]),
        ("nms", [ANY, ANY, 0.5], {}, [None]),
        ("nms", [ANY, ANY, 0.5], {"max_output": 7}, [(0, 7)]),
        ("nms", [Spec(((2, 50), None)), Spec(((0, 30),)), 0.5], {}, [(1, 30)]),
        ("nms", [Spec((9, 4)), ANY, 0.5], {"max_output": 1}, [1]),
        ("nms", [Spec((9, 4)), ANY, 0.5], {"score_threshold": 0}, [(0, 9)]),
        ("batched_nms", [ANY, ANY, Spec((12,), "int32"), 0.5], {}, [(1, 12)]),
        ("onnx_nms", [Spec((2, 50, 4)), Spec((None, (1, 3), None)), 10, 0.5], {}, [(0, 60), 3]),
        ("onnx_nms", [ANY, ANY, 10, 0.5], {}, [None, 3]),
        ("onnx_nms", [ANY, ANY, -1, 0.5], {}, [0, 3]),
        ("decode_detections", [ANY, 0.1, 0.5], {}, [(0, 300), 6]),
        ("decode_detections", [Spec((1, 7, 20)), 0.1, 0.5], {}, [(0, 20), 6]),
        ("decode_detections", [Spec((1, 7, 20)), 0.1, 0.5], {"multi_label": True}, [(0, 60), 6]),
        ("roi_align", [MAP, Spec(((0, 9), 5)), 7], {}, [(0, 9), (3, 8), 7, 7]),
        ("roi_align", [ANY, ANY, (2, 3)], {"layout": "channels_last"}, [None, 2, 3, None]),
        ("roi_pool", [MAP, ANY, 1], {"output_layout": "channels_last"}, [None, 1, 1, (3, 8)]),
        ("roi_pool", [MAP, [Spec(((1, 4), 4)), np.ones((2, 4))], 1], {}, [(3, 6), (3, 8), 1, 1]),
        ("roi_align", [MAP, [Spec((3, 4)), ANY], 1], {}, [(3, None), (3, 8), 1, 1]),
    ],
)
def test_inferred_ranges(op, inputs, attributes, shape):
    dtype = "int64" if "nms" in op else inputs[0].dtype
    assert foveal.infer(op, *inputs, **attributes) == Spec(shape, dtype)


def test_real_results_reach_both_ends_of_the_range():
    apart = np.arange(5.0)[:, None] * [2, 0, 2, 0] + [0, 0, 1, 1]
    counts = [len(foveal.nms(boxes, np.ones(5), 0.5)) for boxes in (apart[[0] * 5], apart)]
    assert foveal.infer("nms", apart, np.ones(5), 0.5).shape == (tuple(counts),)


def ones(*shape, dtype=np.float32):
    return np.broadcast_to(dtype(1), shape)


BOXES, SCORES, INPUT, ROIS = ones(3, 4), ones(3), ones(2, 3, 4, 5), ones(1, 5)


@pytest.mark.parametrize(
    ("op", "arguments", "keywords", "message"),
    [
        ("nms", [ones(4), SCORES, 0.5], {}, "boxes must have shape [N, 4], got (4,)"),
        ("nms", [ones(3, 5), SCORES, 0.5], {}, "boxes' last dimension must be 4, got 5"),
        ("nms", [BOXES, ones(3, 1), 0.5], {}, "scores must have shape [N], got (3, 1)"),
        ("nms", [BOXES, ones(2), 0.5], {}, "boxes and scores must be equal, got 3 and 2"),
        ("nms", [BOXES, SCORES, 0.5], {"max_output": -1}, "max_output must be at least 0, got -1"),
        ("nms", [ones(2**31, 4), ones(2**31), 0.5], {}, "boxes must be at most 2147483647"),
        ("batched_nms", [BOXES, SCORES, [1, 2], 0.5], {}, "classes must be equal, got 3 and 2"),
        ("onnx_nms", [ones(1, 3, 4), ones(2, 1, 3), 1, 0.5], {}, "batch sizes of boxes and scores"),
        ("onnx_nms", [ones(1, 3, 4), ones(1, 3, 1), 1, 0.5], {}, "box counts of boxes and scores"),
        ("onnx_nms", [ones(1, 3, 4), ones(1, 1, 3), 1, 1.5], {}, "must be from 0 to 1, got 1.5"),
        ("onnx_nms", [ones(1, 3, 4), ones(1, 1, 3), 1, np.nan], {}, "must be from 0 to 1, got nan"),
        (
            "decode_detections",
            [ones(84, 9), 0, 0],
            {},
            "must have shape [B, 4 + C, N], got (84, 9)",
        ),
        ("decode_detections", [ones(1, 4, 9), 0, 0], {}, "4 + C, must be at least 5, got 4"),
        ("roi_align", [ones(3, 4, 5), ROIS, 2], {}, "input must have shape [N, C, H, W]"),
        (
            "roi_align",
            [ones(1, 1, 0, 5), ROIS, 2],
            {},
            "height and width must be at least 1, got 0",
        ),
        (
            "roi_align",
            [ones(0, 1, 5, 5), ROIS, 2],
            {},
            "input with boxes must be at least 1, got 0",
        ),
        ("roi_align", [INPUT, BOXES, 2], {}, "boxes' last dimension must be 5, got 4"),
        ("roi_align", [INPUT, [ones(4)], 2], {}, "boxes[0] must have shape [L, 4], got (4,)"),
        ("roi_align", [INPUT, ROIS, (2, 0)], {}, "output_size must be at least 1, got 0"),
        ("roi_align", [INPUT, ROIS, (1, 2, 3)], {}, "must be an integer or (height, width), got"),
        ("roi_align", [INPUT, ROIS, 2, np.inf], {}, "spatial_scale must be finite, got inf"),
        (
            "roi_align",
            [INPUT, ROIS, 2, 1, 1025],
            {},
            "sampling_ratio must be at most 1024, got 1025",
        ),
        ("roi_pool", [INPUT, ROIS, 2], {"layout": "nchw"}, "layout must be 'channels_first' or"),
        ("roi_pool", [ones(2, 1, 2**16, 2**15), ROIS, 2], {}, "height times width must be at most"),
    ],
)
def test_bad_arguments(op, arguments, keywords, message):
    for call in (getattr(foveal, op), lambda *a, **k: foveal.infer(op, *a, **k)):
        with pytest.raises(InvalidArgument, match=f"^{op}: .*{re.escape(message)}"):
            call(*arguments, **keywords)


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("nms", [ones(3, 4, dtype=bool), SCORES, 0.5], "boxes must be .* float64, got bool"),
        ("nms", [BOXES, SCORES, "0.5"], "iou_threshold must be a number"),
        (
            "batched_nms",
            [BOXES, SCORES, SCORES.astype("F"), 0.5],
            "classes must be int32 or int64, got complex64",
        ),
        ("roi_align", [ones(1, 1, 2, 2, dtype=np.uint8), ROIS, 2], "input must be .* got uint8"),
        ("roi_pool", [INPUT, ROIS, 2.5], "output_size must be an integer, got 2.5"),
    ],
)
def test_bad_types(op, arguments, message):
    with pytest.raises(UnsupportedType, match=f"^{op}: {message}"):
        getattr(foveal, op)(*arguments)

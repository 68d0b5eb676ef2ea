"""The NMS family and the IoU of rotated boxes, whose results have no gradient."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal.torch._ops.fakes import checked
from foveal.torch._ops.operator import define

_OPTIONS = "int? max_output=None, float? score_threshold=None"


def _define(schema: str, fake: Callable[..., Any]) -> None:
    name = schema.partition("(")[0]
    define(
        schema,
        getattr(_core, name),
        fake=checked(getattr(_core.shape_functions, name), fake),
        gradient=None,
    )


def _some_rows(like: Tensor, *row: int, dtype: torch.dtype = torch.int64) -> Tensor:
    return like.new_empty((torch.library.get_ctx().new_dynamic_size(), *row), dtype=dtype)


def _pairs(first: Tensor, second: Tensor) -> Tensor:
    is_wide = any(x.dtype is torch.float64 or not x.is_floating_point() for x in (first, second))
    dtype = torch.float64 if is_wide else torch.float32
    return first.new_empty((first.shape[0], second.shape[0]), dtype=dtype)


def _padded_indices(boxes: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    *_, max_output, _score_threshold = arguments
    size = boxes.shape[0] if max_output is None else max_output
    return boxes.new_empty(size, dtype=torch.int64), boxes.new_empty((), dtype=torch.int64)


_define(
    f"nms(Tensor boxes, Tensor scores, float iou_threshold, {_OPTIONS}) -> Tensor",
    lambda boxes, *_: _some_rows(boxes),
)
_define(
    "batched_nms(Tensor boxes, Tensor scores, Tensor classes, float iou_threshold, "
    f"{_OPTIONS}) -> Tensor",
    lambda boxes, *_: _some_rows(boxes),
)
_define(
    "nms_padded(Tensor boxes, Tensor scores, float iou_threshold, Tensor? classes=None, "
    f"{_OPTIONS}) -> (Tensor, Tensor)",
    _padded_indices,
)
_define(
    "rotated_nms(Tensor boxes, Tensor scores, float iou_threshold, Tensor? classes=None, "
    f"{_OPTIONS}) -> Tensor",
    lambda boxes, *_: _some_rows(boxes),
)
_define("rotated_box_iou(Tensor first, Tensor second) -> Tensor", _pairs)
_define(
    "onnx_nms(Tensor boxes, Tensor scores, int max_output_per_class, float iou_threshold, "
    "float? score_threshold=None, bool center_point_box=False) -> Tensor",
    lambda boxes, *_: _some_rows(boxes, 3),
)
_define(
    "decode_detections(Tensor predictions, float score_threshold, float iou_threshold, "
    "int? max_output=300, bool multi_label=False, bool class_agnostic=False) -> Tensor[]",
    lambda head, *_: [_some_rows(head, 6, dtype=torch.float32) for _ in range(head.shape[0])],
)

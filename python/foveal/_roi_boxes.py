"""The RoI operators' other form of boxes: a list with one [L, 4] array for each image."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from foveal._arrays import Array
from foveal._errors import InvalidArgument
from foveal._spec import Dimension, Spec


def joined(op: str, boxes: Any, input: Array) -> Array:
    """The boxes as [K, 5], with the batch index first."""
    if not _is_list_of_images(boxes):
        return boxes
    for image, rows in enumerate(boxes):
        _check_rows(op, image, _shape_of(rows))
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(input, torch.Tensor):
        numbered = [
            np.insert(np.asarray(rows, float), 0, i, axis=1) for i, rows in enumerate(boxes)
        ]
        return np.concatenate(numbered) if boxes else np.empty((0, 5))
    # The precision that the kernels use. A 16-bit float could not hold every batch index.
    dtype = torch.float64 if input.dtype == torch.float64 else torch.float32
    numbered = [
        torch.nn.functional.pad(torch.as_tensor(rows).to(dtype), (1, 0), value=i)
        for i, rows in enumerate(boxes)
    ]
    return torch.cat(numbered) if boxes else input.new_empty((0, 5), dtype=dtype)


def joined_spec(op: str, boxes: Any) -> Any:
    """The same for `foveal.infer`, whose list may hold Specs."""
    if not _is_list_of_images(boxes):
        return boxes
    counts = []
    for image, rows in enumerate(boxes):
        shape = _shape_of(rows)
        _check_rows(op, image, shape)
        counts.append(_bounds(None if shape is None else shape[0]))
    most = [hi for _, hi in counts if hi is not None]
    return Spec([(sum(lo for lo, _ in counts), sum(most) if len(most) == len(counts) else None), 5])


def _is_list_of_images(boxes: Any) -> bool:
    if not isinstance(boxes, list | tuple):
        return False
    if not boxes or isinstance(boxes[0], Spec):
        return True
    # A list of five numbers is instead one row of [K, 5].
    return tuple(_shape_of(boxes[0]) or ()) != (5,)


def _shape_of(rows: Any) -> Sequence[Any] | None:
    shape: Sequence[Any] | None = rows.shape if hasattr(rows, "shape") else np.shape(rows)
    return shape


def _check_rows(op: str, image: int, shape: Sequence[Any] | None) -> None:
    if shape is None:
        return
    if len(shape) == 2:
        lo, hi = _bounds(shape[1])
        if lo <= 4 and (hi is None or hi >= 4):
            return
    raise InvalidArgument(f"{op}: boxes[{image}] must have shape [L, 4], got {tuple(shape)}")


def _bounds(dimension: Dimension) -> tuple[int, int | None]:
    if dimension is None:
        return 0, None
    return dimension if isinstance(dimension, tuple) else (dimension, dimension)

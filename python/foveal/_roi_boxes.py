"""The RoI operators' other form of boxes: a list with one [L, 4] array for each image."""

import reprlib
import sys
from collections.abc import Sequence
from typing import Any

from foveal._arrays import Array
from foveal._errors import InvalidArgument, UnsupportedType
from foveal._numpy import np
from foveal._spec import Dimension, Spec


def joined(op: str, boxes: Any, input: Array) -> Array:
    """The boxes as [K, 5], with the batch index first."""
    if not _is_list_of_images(boxes):
        return boxes
    torch: Any = sys.modules.get("torch")
    tensor_type = getattr(torch, "Tensor", ())
    if not isinstance(input, tensor_type):
        numbered = [np.insert(_as_floats(op, i, rows), 0, i, 1) for i, rows in enumerate(boxes)]
        return np.concatenate(numbered) if boxes else np.empty((0, 5))
    # The precision that the kernels use. A 16-bit float could not hold every batch index.
    dtype = torch.float64 if input.dtype == torch.float64 else torch.float32
    numbered = []
    for image, rows in enumerate(boxes):
        if not isinstance(rows, tensor_type):
            if not torch.compiler.is_dynamo_compiling():  # Dynamo cannot trace the checked cast.
                rows = _as_floats(op, image, rows)
            rows = torch.as_tensor(rows, dtype=dtype, device=input.device)
        _check_rows(op, image, rows.shape)
        numbered.append(torch.nn.functional.pad(rows.to(dtype), (1, 0), value=image))
    return torch.cat(numbered) if boxes else input.new_empty((0, 5), dtype=dtype)


def joined_spec(op: str, boxes: Any) -> Any:
    """The same for `foveal.infer`, whose list may hold Specs."""
    if not _is_list_of_images(boxes):
        return boxes
    counts = []
    for image, rows in enumerate(boxes):
        shape = rows.shape if hasattr(rows, "shape") else _as_floats(op, image, rows).shape
        _check_rows(op, image, shape)
        counts.append(_bounds(None if shape is None else shape[0]))
    most = [hi for _, hi in counts if hi is not None]
    return Spec([(sum(lo for lo, _ in counts), sum(most) if len(most) == len(counts) else None), 5])


def _is_list_of_images(boxes: Any) -> bool:
    if not isinstance(boxes, list | tuple):
        return False
    if not boxes or isinstance(boxes[0], Spec):
        return True
    # A list that starts with five numbers is instead [K, 5].
    first = boxes[0]
    if isinstance(first, list | tuple):
        return len(first) != 5 or any(isinstance(x, list | tuple) or np.ndim(x) for x in first)
    shape: Sequence[int] = getattr(first, "shape", ())
    return len(shape) != 1 or shape[0] != 5  # A traced count of rows cannot be compared.


def _as_floats(op: str, image: int, rows: Any) -> "np.ndarray[Any, np.dtype[np.float64]]":
    try:
        floats = np.asarray(rows).astype(np.float64, casting="same_kind")
    except (RuntimeError, TypeError, ValueError) as error:
        raise UnsupportedType(
            f"{op}: boxes[{image}] must be an array of real numbers, got {reprlib.repr(rows)}"
        ) from error
    if floats.shape == (0,):  # An image without boxes, as [].
        floats = floats.reshape(0, 4)
    _check_rows(op, image, floats.shape)
    return floats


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

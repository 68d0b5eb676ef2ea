"""Inputs that mean something to an operator, in a form that its kernels do not read.

The extension asks only when a dtype or shape is not the usual one, and refuses what stays so.
"""

import sys
from typing import Any

from foveal._arrays import Array
from foveal._errors import InvalidArgument
from foveal._numpy import np
from foveal._spec import Spec

# python/bindings/conversions.cc has the same names.
_BOXES = {"boxes", "first", "second"}
_COORDINATES = {*_BOXES, "scores", "grid", "flow", "matrix", "theta"}
_NUMBERS = "bool", "int", "uint", "float", "bfloat"
_BOX_COLUMNS = {"nms": 4, "batched_nms": 4, "nms_padded": 4, "roi_align": 5, "roi_pool": 5}
_BOX_COLUMNS |= {"rotated_nms": 5, "rotated_box_iou": 5}


def converted(op: str, name: str, value: Array) -> Array:
    """The input of that name, an array or a Spec, as the kernels of `op` take it."""
    torch: Any = sys.modules.get("torch")
    if not isinstance(value, (Spec, getattr(torch, "Tensor", Spec))):
        is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        value = np.from_dlpack(value) if is_foreign else np.asarray(value)
    dtype = _native_name(value.dtype)
    if name == "classes" and dtype != "int32" and dtype.startswith(_NUMBERS):
        result = _cast(value, "int64")
        if "float" in dtype and not isinstance(value, Spec):
            _check_whole(op, value, result)
        return result
    if name in _COORDINATES and dtype.startswith(("int", "uint")):
        dtype = "float64"
    if name in _BOXES and op in _BOX_COLUMNS and value.shape == (0,):
        shape = 0, _BOX_COLUMNS[op]
        value = Spec(shape, value.dtype) if isinstance(value, Spec) else value.reshape(shape)
    return value if dtype == str(value.dtype).removeprefix("torch.") else _cast(value, dtype)


def _native_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return str(np.dtype(name).newbyteorder("=")) if name[0] in "<>" else name


def _cast(value: Array, dtype: str) -> Array:
    if isinstance(value, Spec):
        return Spec(value.shape, dtype)
    if not isinstance(value, np.ndarray):
        return value.detach().to(getattr(sys.modules["torch"], dtype))
    with np.errstate(invalid="ignore"):
        return value.astype(dtype)


def _check_whole(op: str, classes: Array, integers: Array) -> None:
    # 2**63 saturates on some processors, and then compares equal as a float.
    wrong = (classes != integers) | (integers == 2**63 - 1)
    if wrong.any():
        raise InvalidArgument(
            f"{op}: classes must be whole numbers, got {float(classes[wrong][0])}"
        )

"""Adapts the arguments of foveal's functions, which are looser than an operator's schema."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from foveal import _core
from foveal._errors import Error
from foveal._infer import infer
from foveal._loading import dtype_name
from foveal.torch._ops.fakes import spec_of
from foveal.torch._ops.operator import OPERATORS, apply


def call(name: str, arguments: Sequence[Any]) -> Any:
    """The first argument is a tensor."""
    try:
        adapted = [
            _as_tensor(value, arguments[0]) if is_tensor else _as_option(value)
            for value, is_tensor in zip(arguments, OPERATORS[name].takes_tensor, strict=True)
        ]
        if name.startswith("warp_") and isinstance(adapted[-3], (list, tuple)):
            return _warp_each_channel(name, adapted)
        return apply(name, *adapted)
    except (RuntimeError, TypeError, ValueError) as error:
        if not (isinstance(error, Error) or torch.compiler.is_compiling()):
            _check(name, arguments)
        raise


def _warp_each_channel(name: str, arguments: Sequence[Any]) -> Any:
    """The warps' schemas have one fill, so channels with their own are warped apart."""
    image, *options, fills, layout, output_layout = arguments
    if len(fills) == 1:
        return apply(name, image, *options, fills[0], layout, output_layout)
    axis, result_axis = (
        1 if x == "channels_first" else -1 for x in (layout, output_layout or layout)
    )
    if len(fills) == 0 or len(fills) != image.shape[axis]:
        _check(name, arguments)
    parts = zip(image.split(1, axis), fills, strict=True)
    warped = [apply(name, part, *options, fill, layout, output_layout) for part, fill in parts]
    return torch.cat(warped, result_axis)


def _as_tensor(array: Any, first: Tensor) -> Tensor | None:
    if array is None or isinstance(array, Tensor):
        return array
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        # A copy, because torch aborts on a negative stride.
        return torch.from_dlpack(_core.contiguous(array, None))
    copy = np.array(array)
    if isinstance(array, (int, float, list, tuple)):  # Dynamo cannot trace what follows.
        return torch.as_tensor(copy, device=first.device)
    return torch.as_tensor(
        copy.astype(copy.dtype.newbyteorder("="), copy=False), device=first.device
    )


def _as_option(value: Any) -> Any:
    """A copy, since the backward pass must not see what the caller later writes to a list."""
    if isinstance(value, list):
        return list(value)
    if isinstance(value, (torch.dtype, np.dtype, type)):
        return dtype_name(value)
    return value.tolist() if isinstance(value, (np.ndarray, np.generic, Tensor)) else value


def _check(name: str, arguments: Sequence[Any]) -> None:
    """If torch has refused an argument, this says why in foveal's terms."""
    operator = OPERATORS[name]
    described = [
        spec_of(value) if is_tensor and isinstance(value, Tensor) else value
        for value, is_tensor in zip(arguments, operator.takes_tensor, strict=True)
    ]
    infer(name.removesuffix("_with_argmax"), **dict(zip(operator.names, described, strict=True)))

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
        return apply(name, *adapted)
    except (RuntimeError, TypeError, ValueError) as error:
        if not (isinstance(error, Error) or torch.compiler.is_compiling()):
            _check(name, arguments)
        raise


def _as_tensor(array: Any, first: Tensor) -> Tensor | None:
    if array is None or isinstance(array, Tensor):
        return array
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        # A copy, because torch aborts on a negative stride.
        return torch.from_dlpack(_core.contiguous(array, None))
    return torch.as_tensor(np.array(array), device=first.device)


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

"""`clone`, through which `contiguous`, `reshape` and `flatten` make their copies."""

import torch
from torch import Tensor

from foveal import _core
from foveal.torch._overrides.override import INVALID, SMALL, Override, Reason
from foveal.torch._settings import settings

_MIN_ELEMENTS = 16384

_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.cdouble}


class Clone(Override):
    name = "aten::clone"

    def serve(self, x: Tensor, memory_format: torch.memory_format | None = None) -> Tensor | Reason:
        if type(x) in _NUMBER_DTYPES:
            # torch turns the tensor that wraps an operand such as the 1 of `x + 1` back into a
            # number on its way here, which the original would not take.
            return torch.tensor(x, dtype=_NUMBER_DTYPES[type(x)], device="cpu")
        if settings.thresholds and x.numel() < _MIN_ELEMENTS:
            return SMALL
        if x.is_conj() or x.is_neg() or x._is_zerotensor():
            return "conjugate, negative or zero view"
        with torch._C.DisableTorchFunction():
            try:
                # The original takes its strides from here too.
                copy = torch.empty_like(x, memory_format=memory_format)
            except RuntimeError:
                return INVALID
            _core.copy_into_new(x, copy)
        return copy

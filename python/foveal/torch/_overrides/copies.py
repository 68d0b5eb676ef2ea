"""`clone`, through which `contiguous`, `reshape` and `flatten` make their copies."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import INVALID, SMALL, Decline, Example, Function, Reason, example, settings
from foveal._torch_private import is_zero_view, without_torch_function
from foveal.torch._hook import noise
from foveal.torch._overrides.override import CompositeOverride

_MIN_ELEMENTS = 32768
# From this many neighbours in a row, torch copies as fast as memory allows.
_LONG_RUN = 16
# From here on malloc maps fresh pages each time, and our huge pages gain on any copy.
_FRESH_BYTES = 32 * 2**20
# A shorter copy does not hold the GIL for long enough to matter.
_LONG_COPY_BYTES = 2**20

_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.cdouble}


class Clone(CompositeOverride):
    name = "aten::clone"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def clone(x: Tensor, memory_format: torch.memory_format | None = None) -> Any:
            try:
                elements = x.numel()
            except AttributeError:
                # torch turns the tensor that wraps an operand, such as the 1 of `x + 1`, back into
                # a number on its way here, and the original would not take that.
                return torch.tensor(x, dtype=_NUMBER_DTYPES[type(x)], device="cpu")
            if not settings.thresholds:
                return entry(x, memory_format=memory_format)
            if elements < _MIN_ELEMENTS:
                decline(SMALL)
            elif _has_long_runs(x, memory_format) and (x.nbytes < _FRESH_BYTES or not x.is_cpu):
                decline("a plain copy, which torch makes as fast")
                if x.nbytes >= _LONG_COPY_BYTES:
                    return self.fall_back(x, memory_format=memory_format)
            else:
                return entry(x, memory_format=memory_format)
            return original(x, memory_format=memory_format)

        return clone

    def serve(self, x: Tensor, memory_format: torch.memory_format | None = None) -> Tensor | Reason:
        if x.is_conj() or x.is_neg() or is_zero_view(x):
            return "conjugate, negative or zero view"
        with without_torch_function():
            try:
                # The original takes its strides from here too.
                copy = torch.empty_like(x, memory_format=memory_format)
            except RuntimeError:
                return INVALID
            _core.copy_into_new(x, copy)
        return copy

    def examples(self) -> Iterator[Example]:
        yield example(noise(2, 3, 5).mT)
        yield example(noise(2, 3, 5).mT, memory_format=torch.contiguous_format)


def _has_long_runs(x: Tensor, memory_format: torch.memory_format | None) -> bool:
    """Whether many neighbours in the copy are neighbours in `x` too, or one repeated element."""
    strides = x.stride()
    if memory_format is torch.contiguous_format:
        shape = x.shape
    elif memory_format is None or memory_format is torch.preserve_format or len(strides) < 4:
        return 1 in strides
    else:  # Channels last.
        shape, strides = x.shape[2:] + x.shape[1:2], strides[2:] + strides[1:2]
    if shape[-1] >= _LONG_RUN:
        return bool(strides[-1] <= 1)
    run = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size > 1 and stride != run:
            break
        run *= size
    return run >= _LONG_RUN

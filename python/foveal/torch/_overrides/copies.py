"""The copies that a program asks for with `clone`, `contiguous`, `reshape` or `flatten`.

All of them end in `aten::clone`, but so do the copies that torch's C++ makes for itself, in loops
and on threads that must not wait for Python. So our kernel sits under a dispatch key that no tensor
has, and a thread has that key only during one of the program's own calls. Autograd, modes and
`reshape`'s choice between a view and a copy all stay torch's.
"""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import INVALID, SMALL, Example, Function, Reason, Undo, example, settings
from foveal._torch_private import (
    builtin_functions,
    dispatch_key,
    is_overridden,
    is_zero_view,
    untraced,
    with_dispatch_key,
    without_dispatch_keys,
    without_torch_function,
)
from foveal.torch._cuda import approved_operators
from foveal.torch._hook import FRESH_BYTES, TensorHook, noise
from foveal.torch._overrides.override import OWN_KERNEL

_MIN_ELEMENTS = 32768
# From this many neighbours in a row, torch copies as fast as memory allows.
_LONG_RUN = 16

# It is just above the dense kernels, below everything else, and torch registers nothing for it.
_KEY = "FPGA"


class Clone(TensorHook):
    name = "aten::clone"
    module = "torch"

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._key = dispatch_key(_KEY)
        self._serves_cuda = self.name in approved_operators()
        self.kernel = self.entry()

    @classmethod
    def attach(cls) -> Undo | Reason:
        if is_overridden(cls.name, "CPU"):
            return OWN_KERNEL
        hook = cls(_torch_clone)
        _registration().hook = hook
        gate = untraced(hook.gate)
        if not _core.watch_copy_methods(Tensor, builtin_functions(), gate, settings, _MIN_ELEMENTS):
            return "this torch has no DLPack exchange interface"
        return _core.unwatch_copy_methods

    def gate(
        self, x: Tensor, is_clone: bool, keywords: dict[str, Any] | None = None
    ) -> AbstractContextManager[None] | None:
        """What a call that may copy `x` runs in, if it is to reach our kernel."""
        usual = None if is_clone else torch.contiguous_format
        memory_format = keywords.get("memory_format", usual) if keywords else usual
        with without_torch_function():
            if not (x.is_cpu or (self._serves_cuda and x.is_cuda)):
                return None
            if settings.thresholds and x.numel() < _MIN_ELEMENTS:
                self.screen_out(SMALL)
                return None
            if x.layout is not torch.strided or x.is_nested:
                return None
            if settings.thresholds and _is_plain_copy(x, memory_format):
                self.screen_out("a plain copy, which torch makes as fast")
                return None
        return with_dispatch_key(self._key)

    def obstacle(self) -> Reason | None:
        return OWN_KERNEL if is_overridden(self.name, "CPU") else None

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


class _Registration:
    """Our kernel in the dispatcher. It stays for good, as another thread may have the key."""

    hook: Clone

    def __init__(self) -> None:
        def clone(x: Tensor, memory_format: torch.memory_format | None = None) -> Any:
            return self.hook.kernel(x, memory_format=memory_format)

        self._libraries = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
        self._libraries[0].fallback(torch.library.fallthrough_kernel, _KEY)
        self._libraries[1].impl("clone", untraced(clone), _KEY)


_registration = functools.cache(_Registration)


def _torch_clone(x: Tensor, memory_format: torch.memory_format | None = None) -> Any:
    with without_torch_function(), without_dispatch_keys(torch.DispatchKeySet(dispatch_key(_KEY))):
        return torch.ops.aten.clone.default(x, memory_format=memory_format)


def _is_plain_copy(x: Tensor, memory_format: torch.memory_format | None) -> bool:
    return _has_long_runs(x, memory_format) and (x.nbytes < FRESH_BYTES or not x.is_cpu)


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

"""Hooks in torch's dispatcher, below autograd."""

import functools
import warnings
from collections import deque
from typing import Any

import torch
from torch import Tensor

from foveal._takeover import Decline, Function, Reason, Undo
from foveal._torch_private import (
    backend_keys,
    is_overridden,
    kernel_by_key,
    unregister,
    untraced,
    without_torch_function,
)
from foveal.torch._cuda import approved_operators
from foveal.torch._hook import TensorHook

OWN_KERNEL = "the program has its own kernel"

_COMPOSITE_KEYS = (
    torch.DispatchKey.CompositeExplicitAutograd,
    torch.DispatchKey.CompositeExplicitAutogradNonFunctional,
    torch.DispatchKey.CompositeImplicitAutograd,
)

# torch frees a kernel as soon as it is unregistered, even if another thread has entered it and is
# waiting for the GIL. These handles keep ours alive for many installs to come.
_recent_kernels: deque[Any] = deque(maxlen=4096)


class Override(TensorHook):
    """Our kernel for the operator `name`, on one kind of device."""

    module = "torch"
    # Where in the dispatcher it goes for CPU tensors.
    cpu_key = "CPU"

    def __init__(self, original: Function, checked_original: Function | None = None) -> None:
        """`checked_original` is the CPU's kernel, if this is another device's."""
        super().__init__(original)
        self._on_cpu = None if checked_original is None else type(self)(checked_original)

    @classmethod
    def operator(cls) -> Any:
        namespace, name = cls.name.split("::")
        return getattr(getattr(torch.ops, namespace), name).default

    @classmethod
    def original_on_cpu(cls) -> Function:
        return _original_kernel(cls.name, cls.cpu_key)

    @classmethod
    def attach(cls) -> Undo | Reason:
        namespace, name = cls.name.split("::")
        if not hasattr(getattr(torch.ops, namespace), name):
            return lambda: None  # This build or release has no such operator.
        keys = [cls.cpu_key, "CUDA"] if cls.name in approved_operators() else [cls.cpu_key]
        # The program's own override wins, and ours would break when it ended.
        keys = [key for key in keys if not is_overridden(cls.name, key)]
        if not keys:
            return OWN_KERNEL
        on_cpu = cls.original_on_cpu()
        library = torch.library.Library(namespace, "IMPL")
        for key in keys:
            hook = cls(_original_kernel(cls.name, key), on_cpu) if key == "CUDA" else cls(on_cpu)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                library.impl(name, untraced(hook.replacement()), key)
            _recent_kernels.append(torch.library.get_kernel(cls.name, key))
        return functools.partial(unregister, library, cls.operator())

    def self_check(self) -> Reason:
        """The examples are CPU tensors. `make gpu-check` is what vouches for a GPU's kernels."""
        return self._on_cpu.self_check() if self._on_cpu else super().self_check()


class CompositeOverride(Override):
    """For an operator whose original is one kernel for all devices.

    `original` holds the GIL, which would stall the program's other threads during a long call.
    Such a kernel can also be reached by its own key, which costs more but lets the GIL go.
    """

    @functools.cached_property
    def _without_gil(self) -> Function:
        op = self.operator()
        keys = filter(op.has_kernel_for_dispatch_key, _COMPOSITE_KEYS)
        return next((kernel_by_key(op, key) for key in keys), self.original)

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        with without_torch_function():
            return self._without_gil(*arguments, **keywords)


class OverrideAbove(Override):
    """For an operator on one tensor whose original is a CPU kernel, and slow when it is declined.

    Ours goes in just above all devices, so the original stays, and still runs without the GIL.
    """

    cpu_key = "BackendSelect"

    @classmethod
    def original_on_cpu(cls) -> Function:
        op = cls.operator()

        def below(tensor: Tensor, *options: Any) -> Any:
            with without_torch_function():
                return op.redispatch(backend_keys(tensor), tensor, *options)

        return below

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def on_cpu(tensor: Tensor, *options: Any) -> Any:
            is_ours = backend_keys(tensor).highestPriorityTypeId() == torch.DispatchKey.CPU
            return (entry if is_ours else original)(tensor, *options)

        return on_cpu


def _original_kernel(name: str, key: str) -> Function:
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    return functools.partial(torch.library.get_kernel(name, key).call_boxed, keys)

"""How Python kernels reach a device tensor's memory: as a CPU tensor over the same bytes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from foveal._torch_private import untraced
from foveal.torch._device.module import NAME

on_host = torch.ops.foveal_device.on_host.default
on_device = torch.ops.foveal_device.on_device.default
base_shape = torch.ops.foveal_device.base_shape.default

# A range in torch.profiler, at almost no cost when that is off.
profiled = torch._C._profiler._RecordFunctionFast

# Otherwise torch would resolve a lazily conjugated, negated or zero tensor into a copy first.
_library = torch.library.Library("foveal_device", "IMPL")
for _name in ("on_host", "base_shape"):
    for _key in ("Conjugate", "Negative", "ZeroTensor"):
        _library.impl(_name, torch.library.fallthrough_kernel, _key)


def is_on_device(tensor: Tensor) -> bool:
    return bool(tensor.device.type == NAME)


def device_kernel(name: str, host_kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Make a kernel of the device from one that takes CPU tensors and returns fresh ones."""

    def lower(argument: Any) -> Any:
        if not isinstance(argument, Tensor):
            return argument
        if not is_on_device(argument):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"{NAME}:0 and {argument.device}! (when checking the arguments of {name})"
            )
        return on_host(argument)

    @untraced
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        with profiled(name), torch._C.DisableTorchFunction():
            lowered = {key: lower(value) for key, value in keywords.items()}
            return _lift(host_kernel(*map(lower, arguments), **lowered))

    return kernel


def _lift(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return type(result)(map(_lift, result))
    return on_device(result) if isinstance(result, Tensor) else result

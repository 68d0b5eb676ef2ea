"""Whether a call may go straight to the extension or must be shown to torch. It imports no torch.

The extension reads and writes memory behind torch's back. Autograd would lose such a call, and a
trace would keep the allocation of its result but not its work.
"""

import sys
from typing import Any

from foveal._arrays import Array


def needs_torch(first: Array, second: Array = None) -> bool:
    """`first` decides the kind of the result. `second` is another array that takes a gradient."""
    torch: Any = sys.modules.get("torch")
    # Another thread may be half-way through importing torch.
    if not isinstance(first, getattr(torch, "Tensor", ())):
        return False
    return is_observed(torch) or not is_plain(torch, first) or wants_gradient(first, second)


def wants_gradient(tensor: Any, other: Array) -> bool:
    requires_grad = tensor.requires_grad or getattr(other, "requires_grad", False)
    return bool(requires_grad and sys.modules["torch"].is_grad_enabled())


def is_observed(torch: Any) -> bool:
    """Whether something on this thread records or transforms torch's operators."""
    return bool(
        torch.compiler.is_dynamo_compiling()  # First, so that Dynamo does not see the others.
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or is_transformed(torch)
    )


def is_transformed(torch: Any) -> bool:
    """Whether a `torch.func` transform or forward-mode differentiation is under way."""
    return bool(
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    )


def is_plain(torch: Any, tensor: Any) -> bool:
    """Whether the kernels can take a tensor's memory as it is, which autocast may have to widen."""
    kind = type(tensor)
    return bool(
        (tensor.is_cpu or tensor.is_cuda)
        and (kind is torch.Tensor or kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__)
        and not (tensor.itemsize == 2 and torch._C._is_any_autocast_enabled())
    )


def through_torch(name: str, *arguments: Any) -> Any:
    """`torch.ops.foveal.<name>`, for the arguments as foveal's own function takes them."""
    from foveal.torch._ops import call

    return call(name, arguments)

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
    return is_observed(torch) or not is_plain(torch, first) or wants_gradient(torch, first, second)


def wants_gradient(torch: Any, tensor: Any, other: Array) -> bool:
    if tensor.requires_grad or getattr(other, "requires_grad", False):
        return bool(torch.is_grad_enabled())
    return False


def is_observed(torch: Any) -> bool:
    """Whether something on this thread records or transforms torch's operators."""
    if torch.compiler.is_dynamo_compiling():  # First, so that Dynamo does not see the rest.
        return True
    native = torch._C
    return native._len_torch_dispatch_stack() > 0 or native._is_tracing() or is_transformed(torch)


def is_transformed(torch: Any) -> bool:
    """Whether a `torch.func` transform or forward-mode differentiation is under way."""
    is_forward_mode: bool = torch.autograd.forward_ad._current_level >= 0
    return is_forward_mode or torch._C._are_functorch_transforms_active()


def is_plain(torch: Any, tensor: Any) -> bool:
    """Whether the kernels can take a tensor's memory as it is, which autocast may have to widen."""
    kind, plain = type(tensor), torch.Tensor
    if kind is not plain and kind.__torch_dispatch__ is not plain.__torch_dispatch__:
        return False
    if tensor.itemsize == 2 and torch._C._is_any_autocast_enabled():
        return False
    is_reachable: bool = tensor.is_cpu or tensor.is_cuda
    return is_reachable


def through_torch(name: str, *arguments: Any) -> Any:
    """`torch.ops.foveal.<name>`, for the arguments as foveal's own function takes them."""
    from foveal.torch._ops import call

    return call(name, arguments)

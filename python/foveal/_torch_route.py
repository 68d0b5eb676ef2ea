"""Whether a call may go straight to the extension or must be shown to torch. It imports no torch.

The extension reads and writes memory behind torch's back. Autograd would lose such a call, and a
trace would keep the allocation of its result but not its work.
"""

import sys
from typing import Any

from foveal._arrays import Array


def needs_torch(first: Array, *others: Array) -> bool:
    """`first` decides the kind of the result. `others` take gradients too."""
    torch: Any = sys.modules.get("torch")
    # Another thread may be half-way through importing torch.
    if not isinstance(first, getattr(torch, "Tensor", ())):
        return False
    import foveal._torch_private as private

    if private.is_observed() or not private.is_plain(first):
        return True
    return wants_gradient(torch, first, *others)


def wants_gradient(torch: Any, *arrays: Array) -> bool:
    for array in arrays:
        if getattr(array, "requires_grad", False):
            return bool(torch.is_grad_enabled())
    return False


def through_torch(name: str, *arguments: Any) -> Any:
    """`torch.ops.foveal.<name>`, for the arguments as foveal's own function takes them."""
    from foveal.torch._ops import call

    return call(name, arguments)

"""What the wrappers need to know about arrays, without importing torch."""

import sys
from typing import Any, Literal, TypeAlias

# A NumPy array, a torch tensor or any DLPack array. Code without torch has no type for them all.
Array: TypeAlias = Any
Layout: TypeAlias = Literal["channels_first", "channels_last"]


def needs_torch_op(*arrays: object) -> bool:
    """Whether the call must go through torch.ops.foveal: for autograd, tracing or its device."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    for array in arrays:
        if isinstance(array, torch.Tensor):
            if array.requires_grad and torch.is_grad_enabled():
                return True
            if torch.compiler.is_compiling() or not (array.is_cpu or array.is_cuda):
                return True
    return False

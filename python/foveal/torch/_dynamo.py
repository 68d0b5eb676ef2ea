"""Keeps torch.compile out of our kernels."""

from collections.abc import Callable
from typing import Any

from torch._C._dynamo import eval_frame


def untraced(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a Python kernel, and all that it calls, as not to be compiled.

    An operator that runs eagerly at a graph break enters its kernel with Dynamo still watching.
    `torch.compiler.disable` would cost microseconds on each call and a second to import Dynamo.
    """
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(kernel.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return kernel

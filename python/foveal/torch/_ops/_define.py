"""Makes one of foveal's functions an operator that torch can differentiate and trace."""

from collections.abc import Callable
from typing import Any, Literal, NoReturn

import torch

from foveal._spec import Spec
from foveal.torch._dynamo import untraced

_library = torch.library.Library("foveal", "FRAGMENT")

_HALF_DTYPES = (torch.float16, torch.bfloat16)
_AUTOCAST_KEYS = torch.DispatchKeySet(torch.DispatchKey.AutocastCPU).add(
    torch.DispatchKey.AutocastCUDA
)


def define(
    schema: str,
    run: Callable[..., Any],
    *,
    fake: Callable[..., Any],
    setup_context: Callable[..., None] | None = None,
    backward: Callable[..., Any] | None = None,
    autocast: Literal["float32", "float32_and_back"] | None = None,
) -> None:
    """Define `torch.ops.foveal.<name>` for CPU and CUDA tensors.

    `run` and `fake` take the schema's arguments by position and return fresh, contiguous tensors.
    The dispatcher leaves out trailing arguments that equal the schema's defaults, so both must
    repeat those. `setup_context(ctx, inputs, output)` and `backward(ctx, *grads)` are those of
    `torch.library.register_autograd`; without them a backward pass through the result raises.

    Under autocast, "float32" widens float16 and bfloat16 tensors first, as torch's grid_sample
    does. "float32_and_back" then gives the result the first argument's dtype, as torchvision's
    roi_align does.
    """
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.foveal, name).default
    kernel = untraced(lambda *arguments, **keywords: run(*arguments, **keywords))
    for key in ("CPU", "CUDA"):
        _library.impl(name, kernel, key)
    torch.library.register_fake(op, fake, lib=_library)
    torch.library.register_autograd(
        op, backward or _no_backward(name), setup_context=setup_context, lib=_library
    )
    if autocast is not None:
        for key in ("AutocastCPU", "AutocastCUDA"):
            _library.impl(name, _in_float32(op, narrow=autocast == "float32_and_back"), key)


def spec_of(tensor: torch.Tensor) -> Spec:
    """What is known of a traced tensor, so that `foveal.infer` can check a call while tracing."""
    shape = [size if isinstance(size, int) else None for size in tensor.shape]
    return Spec(shape, str(tensor.dtype).removeprefix("torch."))


def _no_backward(name: str) -> Callable[..., NoReturn]:
    def backward(ctx: Any, *grads: torch.Tensor) -> NoReturn:
        raise NotImplementedError(f"foveal::{name} is not differentiable")

    return backward


def _in_float32(op: Callable[..., Any], *, narrow: bool) -> Callable[..., Any]:
    @untraced
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST_KEYS):
            result = op(*map(_widened, arguments), **keywords)
        if not narrow:
            return result
        if isinstance(result, tuple):
            return result[0].to(arguments[0].dtype), *result[1:]
        return result.to(arguments[0].dtype)

    return kernel


def _widened(argument: Any) -> Any:
    is_half = isinstance(argument, torch.Tensor) and argument.dtype in _HALF_DTYPES
    return argument.float() if is_half else argument

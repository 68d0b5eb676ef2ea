"""Makes one of foveal's kernels an operator that torch can differentiate and trace."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NoReturn

import torch
from torch import Tensor

from foveal._torch_private import (
    has_storage,
    is_observed,
    is_plain,
    is_transformed,
    parameters_of,
    untraced,
    without_dispatch_keys,
)
from foveal.torch._onnx import extend_exporter

# In the schema of each operator on images.
LAYOUTS = 'str layout="channels_first", str? output_layout=None'

_library = torch.library.Library("foveal", "FRAGMENT")

_HALF_DTYPES = (torch.float16, torch.bfloat16)
_AUTOCAST_KEYS = torch.DispatchKeySet(torch.DispatchKey.AutocastCPU).add(
    torch.DispatchKey.AutocastCUDA
)


class Gradient(NamedTuple):
    """The two halves of an `autograd.Function`. `backward` may stop at its last real gradient."""

    setup_context: Callable[[Any, Sequence[Any], Any], None]
    backward: Callable[..., Sequence[Tensor | None]]


class Operator(NamedTuple):
    """An operator's parameters, and the ways to call it besides the dispatcher."""

    names: tuple[str, ...]
    takes_tensor: tuple[bool, ...]
    run: Callable[..., Any]
    # These two record the call for autograd, and are None if the results have no gradient.
    recorded: Callable[..., Any] | None
    transformed: Callable[..., Any] | None


OPERATORS: dict[str, Operator] = {}


def define(
    schema: str,
    run: Callable[..., Any],
    *,
    fake: Callable[..., Any],
    gradient: Gradient | None,
    autocast: Literal["float32", "float32_and_back"] | None = None,
) -> None:
    """Define `torch.ops.foveal.<name>` for CPU and CUDA tensors.

    `run` and `fake` take all the schema's arguments by position, and return fresh, contiguous
    tensors. Without `gradient` the results never require one.

    Under autocast, "float32" widens float16 and bfloat16 tensors first, as torch's grid_sample
    does. "float32_and_back" then gives the result the first argument's dtype, as torchvision's
    roi_align does.
    """
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.foveal, name).default
    parameters = parameters_of(op)
    defaults = [parameter.default_value for parameter in parameters]
    for key in ("CPU", "CUDA"):
        _library.impl(name, _with_defaults(run, defaults), key)

    def trace(*arguments: Any) -> Any:
        extend_exporter()
        return fake(*arguments)

    torch.library.register_fake(op, _with_defaults(trace, defaults), lib=_library)
    if autocast is not None:
        for key in ("AutocastCPU", "AutocastCUDA"):
            _library.impl(name, _in_float32(op, narrow=autocast == "float32_and_back"), key)
    if gradient is None:
        _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        recorded = transformed = None
    else:
        recorded, transformed = _define_gradient(name, op, run, gradient)
    OPERATORS[name] = Operator(
        tuple(parameter.name for parameter in parameters),
        tuple("Tensor" in str(parameter.type) for parameter in parameters),
        run,
        recorded,
        transformed,
    )


def apply(name: str, *arguments: Any) -> Any:
    """Call an operator, with all its arguments, in the cheapest way that torch allows.

    Autograd by way of the dispatcher costs twenty times as much as a small call's work, and does
    not go with `torch.func`.
    """
    if torch.compiler.is_dynamo_compiling():
        return getattr(torch.ops.foveal, name)(*arguments)
    operator = OPERATORS[name]
    if operator.transformed and is_transformed():
        return operator.transformed(*arguments)
    tensors = [value for value in arguments if isinstance(value, Tensor)]
    if is_observed() or not all(map(_is_readable, tensors)):
        return getattr(torch.ops.foveal, name)(*arguments)
    if operator.recorded and torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        return operator.recorded(*arguments)
    return operator.run(*arguments)


def without_out(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the extension, less its last parameter, which no schema has."""
    return lambda *arguments: function(*arguments, None)


def no_second_derivative(name: str) -> Gradient:
    """The gradient of the backward pass of `name`, if that has none."""

    def refuse(ctx: Any, *grads: Tensor) -> NoReturn:
        raise NotImplementedError(f"{name}: there is no second derivative")

    return Gradient(lambda ctx, inputs, output: None, refuse)


def _is_readable(tensor: Tensor) -> bool:
    """The gradients of `jacobian(vectorize=True)` look plain, but have no storage of their own."""
    return is_plain(tensor) and has_storage(tensor)


def _with_defaults(function: Callable[..., Any], defaults: Sequence[Any]) -> Callable[..., Any]:
    """The dispatcher leaves out trailing arguments that equal the schema's defaults."""
    return untraced(lambda *given: function(*given, *defaults[len(given) :]))


def _define_gradient(
    name: str, op: Callable[..., Any], run: Callable[..., Any], gradient: Gradient
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        leading = gradient.backward(ctx, *grads)
        return *leading, *[None] * (len(ctx.needs_input_grad) - len(leading))

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        gradient.setup_context(ctx, inputs, output)

    # A Function with a separate `setup_context` inspects its signature on every call.
    def run_and_remember(ctx: Any, *inputs: Any) -> Any:
        output = run(*inputs)
        gradient.setup_context(ctx, inputs, output)
        return output

    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        raise NotImplementedError(f"{name}: there is no forward-mode derivative")

    torch.library.register_autograd(op, backward, setup_context=setup_context, lib=_library)
    recorded = _function(name, forward=run_and_remember, backward=backward)
    transformed = _function(
        name,
        forward=lambda *given: op(*given),
        setup_context=setup_context,
        backward=backward,
        jvp=jvp,
    )
    return recorded, transformed


def _function(name: str, **methods: Callable[..., Any]) -> Callable[..., Any]:
    members = {key: staticmethod(method) for key, method in methods.items()}
    function: Any = type(
        f"foveal::{name}", (torch.autograd.Function,), {"generate_vmap_rule": True, **members}
    )
    return function.apply  # type: ignore[no-any-return]


def _in_float32(op: Callable[..., Any], *, narrow: bool) -> Callable[..., Any]:
    @untraced
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        with without_dispatch_keys(_AUTOCAST_KEYS):
            result = op(*map(_widened, arguments), **keywords)
        if not narrow:
            return result
        if isinstance(result, tuple):
            return result[0].to(arguments[0].dtype), *result[1:]
        return result.to(arguments[0].dtype)

    return kernel


def _widened(argument: Any) -> Any:
    is_half = isinstance(argument, Tensor) and argument.dtype in _HALF_DTYPES
    return argument.float() if is_half else argument

"""deform_conv2d and deformable_attention."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from foveal import _core
from foveal.torch._ops.fakes import checked
from foveal.torch._ops.operator import Gradient, apply, define, no_second_derivative


def _define(name: str, parameters: Sequence[str], fake: Callable[..., Tensor]) -> None:
    """Every tensor among the parameters has a gradient, but for `level_shapes`."""
    bare = [parameter.partition("=")[0] for parameter in parameters]
    tensors = {i: text.split()[1] for i, text in enumerate(bare) if text.startswith("Tensor")}
    differentiable = [i for i, tensor in tensors.items() if tensor != "level_shapes"]
    backward = getattr(_core, f"{name}_backward")

    def remember(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        ctx.save_for_backward(*(inputs[i] for i in tensors))
        ctx.options = [None if i in tensors else value for i, value in enumerate(inputs)]

    def differentiate(ctx: Any, grad: Tensor) -> list[Tensor | None]:
        arguments = list(ctx.options)
        for i, tensor in zip(tensors, ctx.saved_tensors, strict=True):
            arguments[i] = tensor
        needed = ctx.needs_input_grad  # Without trailing arguments that equal their defaults.
        wanted = [i < len(needed) and needed[i] for i in differentiable]
        results = apply(f"{name}_backward", grad, *arguments, *wanted)
        gradients = dict(zip(differentiable, results, strict=True))
        return [gradients[i] if is_needed else None for i, is_needed in enumerate(needed)]

    def run_backward(grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        """An operator cannot return None, so a skipped gradient is empty."""
        return tuple(grad.new_empty(0) if g is None else g for g in backward(grad, *arguments))

    def fake_backward(grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        likes = (arguments[i] for i in differentiable)
        return tuple(
            like.new_empty(like.shape) if is_wanted and like is not None else grad.new_empty(0)
            for like, is_wanted in zip(likes, arguments[len(parameters) :], strict=True)
        )

    define(
        f"{name}({', '.join(parameters)}) -> Tensor",
        getattr(_core, name),
        fake=checked(getattr(_core.shape_functions, name), fake),
        gradient=Gradient(remember, differentiate),
        autocast="float32_and_back" if name == "deform_conv2d" else "float32",
    )
    flags = [f"bool {tensors[i]}_grad" for i in differentiable]
    define(
        f"{name}_backward(Tensor grad_output, {', '.join(bare + flags)})"
        f" -> ({', '.join(['Tensor'] * len(flags))})",
        run_backward,
        fake=fake_backward,
        gradient=no_second_derivative(name),
    )


def _fake_convolution(input: Tensor, offset: Tensor, weight: Tensor, *_: Any) -> Tensor:
    return input.new_empty((input.shape[0], weight.shape[0], *offset.shape[2:]))


def _fake_attention(value: Tensor, _shapes: Tensor, locations: Tensor, _weights: Tensor) -> Tensor:
    return value.new_empty((*locations.shape[:2], value.shape[2] * value.shape[3]))


_define(
    "deform_conv2d",
    [
        "Tensor input",
        "Tensor offset",
        "Tensor weight",
        "Tensor? bias=None",
        "int[2] stride=1",
        "int[2] padding=0",
        "int[2] dilation=1",
        "Tensor? mask=None",
    ],
    _fake_convolution,
)
_define(
    "deformable_attention",
    ["Tensor value", "Tensor level_shapes", "Tensor locations", "Tensor weights"],
    _fake_attention,
)

"""Resizing. It is linear, so it and its backward pass are each other's derivative."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from foveal import _core
from foveal.torch._ops.fakes import empty_image, spec_of, with_stand_ins
from foveal.torch._ops.operator import LAYOUTS, Gradient, apply, define, without_out

_OPTIONS = (
    f'SymInt[] size, str mode="bilinear", bool antialias=True, {LAYOUTS}, '
    "str? pass_order=None, bool align_corners=False"
)


def _define(name: str, argument: str, derivative: str, *, is_backward: bool) -> None:
    def layouts(options: Sequence[Any]) -> list[str]:
        """That of the argument, and that of the result."""
        layout, output_layout = options[2:4]
        return [layout, output_layout or layout][:: -1 if is_backward else 1]

    def fake(image: Tensor, size: Sequence[Any], *options: Any) -> Tensor:
        getattr(_core.shape_functions, name)(spec_of(image), with_stand_ins(size), *options, None)
        return empty_image(image, image.shape[0], size, *layouts(options))

    def remember(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        image, _, *options = inputs
        size = image.shape[2:] if layouts(options)[0] == "channels_first" else image.shape[1:-1]
        ctx.arguments = size, *options

    define(
        f"{name}(Tensor {argument}, {_OPTIONS}) -> Tensor",
        without_out(getattr(_core, name)),
        fake=fake,
        gradient=Gradient(remember, lambda ctx, grad: [apply(derivative, grad, *ctx.arguments)]),
    )


_define("resize", "input", "resize_backward", is_backward=False)
_define("resize_backward", "grad", "resize", is_backward=True)

"""Resizing. It is linear, so it and its backward pass are each other's derivative."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from foveal import _core
from foveal.torch._ops._define import define, spec_of

_ARGUMENTS = (
    'SymInt[] size, str mode="bilinear", bool antialias=True, str layout="channels_first", '
    "str? output_layout=None, str? pass_order=None"
)


def _define(name: str, derivative: str, *, is_backward: bool) -> None:
    def with_defaults(body: Callable[..., Any]) -> Callable[..., Any]:
        def call(
            image: torch.Tensor,
            size: Sequence[int],
            mode: str = "bilinear",
            antialias: bool = True,
            layout: str = "channels_first",
            output_layout: str | None = None,
            pass_order: str | None = None,
        ) -> Any:
            return body(image, size, mode, antialias, layout, output_layout, None, pass_order)

        return call

    def channels_come_first(layout: str, output_layout: str | None) -> list[bool]:
        """In the argument, and in the result."""
        layouts = [layout, output_layout or layout][:: -1 if is_backward else 1]
        return [name == "channels_first" for name in layouts]

    def fake(image: torch.Tensor, size: Sequence[int], *options: Any) -> torch.Tensor:
        known = [side if isinstance(side, int) else 1 for side in size]
        getattr(_core.rules, name)(spec_of(image), known, *options)  # It raises the real errors.
        from_first, to_first = channels_come_first(*options[2:4])
        count, channels = image.shape[0], image.shape[1 if from_first else 3]
        return image.new_empty((count, channels, *size) if to_first else (count, *size, channels))

    def setup_context(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
        image, _, *ctx.options = inputs
        from_first, _ = channels_come_first(*ctx.options[2:4])
        ctx.size = list(image.shape[2:] if from_first else image.shape[1:3])

    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return getattr(torch.ops.foveal, derivative)(grad, ctx.size, *ctx.options), *[None] * 6

    define(
        f"{name}(Tensor {'grad' if is_backward else 'input'}, {_ARGUMENTS}) -> Tensor",
        with_defaults(getattr(_core, name)),
        fake=with_defaults(fake),
        setup_context=setup_context,
        backward=backward,
    )


_define("resize", "resize_backward", is_backward=False)
_define("resize_backward", "resize", is_backward=True)

"""Augmentations. Their parameters are tensors, so that a traced program may draw them at random."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._augmentation import ADJUSTMENTS
from foveal._infer import infer
from foveal._loading import dtype_name
from foveal.torch._ops.fakes import spec_of, with_stand_ins
from foveal.torch._ops.operator import LAYOUTS, Gradient, apply, define, without_out


def _check(name: str, *tensors: Tensor, **options: Any) -> None:
    """Raises what a real call would, as far as the shapes tell."""
    infer(name, *map(spec_of, tensors), **options)


def _like(
    image: Tensor,
    layout: str,
    output_layout: str | None,
    *,
    channels: int | None = None,
    size: Sequence[Any] | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    count, own_channels, *own_size = image.shape
    if layout == "channels_last":
        count, *own_size, own_channels = image.shape
    depth, sides = channels or own_channels, own_size if size is None else size
    is_first = (output_layout or layout) == "channels_first"
    return image.new_empty(
        (count, depth, *sides) if is_first else (count, *sides, depth), dtype=dtype
    )


def _define_adjustment(name: str) -> None:
    def run(image: Tensor, *arguments: Any) -> Any:
        *parameter, layout, output_layout = arguments
        value = parameter[0] if parameter else None
        return _core.adjust(image, name, value, layout, output_layout, None)

    def fake(image: Tensor, *arguments: Any) -> Tensor:
        *parameter, layout, output_layout = arguments
        _check(name, image, *parameter, layout=layout, output_layout=output_layout)
        return _like(image, layout, output_layout, channels=1 if name == "to_grayscale" else None)

    tensors = ", ".join(f"Tensor {argument}" for argument in ("input", *ADJUSTMENTS[name]))
    define(f"{name}({tensors}, {LAYOUTS}) -> Tensor", run, fake=fake, gradient=None)


def _remember(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    image, *arguments = inputs
    parameters = [value for value in arguments if isinstance(value, Tensor)]
    if any(parameter.requires_grad for parameter in parameters):
        raise NotImplementedError("an augmentation has no gradient for its parameters")
    ctx.save_for_backward(*parameters)
    ctx.options, ctx.dtype = arguments[len(parameters) :], image.dtype


def _fake_normalize(
    image: Tensor, mean: Tensor, std: Tensor, dtype: str, layout: str, output_layout: str | None
) -> Tensor:
    _check("normalize", image, mean, std, dtype=dtype, layout=layout, output_layout=output_layout)
    return _like(image, layout, output_layout, dtype=getattr(torch, dtype))


def _differentiate_normalize(ctx: Any, grad: Tensor) -> list[Tensor]:
    mean, std = ctx.saved_tensors
    _, layout, output_layout = ctx.options
    back = dtype_name(ctx.dtype), output_layout or layout, layout
    return [apply("normalize", grad, torch.zeros_like(mean), std, *back)]


def _define_blur(name: str, argument: str, derivative: str, *, is_backward: bool) -> None:
    """The blur is linear, so it and its backward pass are each other's derivative."""

    def fake(image: Tensor, sigma: Tensor, *options: Any) -> Tensor:
        kernel_size, layout, output_layout = options
        read, written = [layout, output_layout or layout][:: -1 if is_backward else 1]
        _check(
            "gaussian_blur",
            image,
            sigma,
            kernel_size=kernel_size,
            layout=read,
            output_layout=written,
        )
        return _like(image, read, written)

    def differentiate(ctx: Any, grad: Tensor) -> list[Tensor]:
        return [apply(derivative, grad, *ctx.saved_tensors, *ctx.options)]

    define(
        f"{name}(Tensor {argument}, Tensor sigma, int[1]? kernel_size=None, {LAYOUTS}) -> Tensor",
        without_out(getattr(_core, name)),
        fake=fake,
        gradient=Gradient(_remember, differentiate),
    )


def _fake_transform(
    image: Tensor,
    coefficients: Tensor,
    size: Sequence[Any] | None,
    mode: str,
    fill: Tensor | None,
    layout: str,
    output_layout: str | None,
) -> Tensor:
    _check(
        "pillow_transform",
        image,
        coefficients,
        size=size and with_stand_ins(size),
        mode=mode,
        fill=None if fill is None else spec_of(fill),
        layout=layout,
        output_layout=output_layout,
    )
    return _like(image, layout, output_layout, size=size)


for _name in ADJUSTMENTS:
    _define_adjustment(_name)
define(
    f'normalize(Tensor input, Tensor mean, Tensor std, str dtype="float32", {LAYOUTS}) -> Tensor',
    without_out(_core.normalize),
    fake=_fake_normalize,
    gradient=Gradient(_remember, _differentiate_normalize),
)
_define_blur("gaussian_blur", "input", "gaussian_blur_backward", is_backward=False)
_define_blur("gaussian_blur_backward", "grad", "gaussian_blur", is_backward=True)
define(
    'pillow_transform(Tensor input, Tensor coefficients, SymInt[]? size=None, str mode="bilinear",'
    f" Tensor? fill=None, {LAYOUTS}) -> Tensor",
    without_out(_core.pillow_transform),
    fake=_fake_transform,
    gradient=None,
)

"""grid_sample, affine_grid and the warps."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal.torch._ops.fakes import empty_image, spec_of, with_stand_ins
from foveal.torch._ops.operator import (
    LAYOUTS,
    Gradient,
    apply,
    define,
    no_second_derivative,
    without_out,
)

_MODES = 'str mode="bilinear", str padding_mode="zeros"'
_GRID_OPTIONS = f'{_MODES}, bool align_corners=False, str coordinates="normalized", {LAYOUTS}'
_MATRIX_OPTIONS = f"SymInt[] size, {_MODES}, bool inverse=False, float fill=0.0, {LAYOUTS}"
_FLOW_OPTIONS = f"{_MODES}, float fill=0.0, {LAYOUTS}"


def _define_sampler(name: str, coordinates_name: str, option_schema: str) -> None:
    forward, backward = getattr(_core, name), getattr(_core, f"{name}_backward")
    takes_size = coordinates_name == "matrix"

    def fake(input: Tensor, coordinates: Tensor, *options: Any) -> Tensor:
        size = options[0] if takes_size else coordinates.shape[1:-1]
        known = (with_stand_ins(size), *options[1:]) if takes_size else options
        getattr(_core.shape_functions, name)(spec_of(input), spec_of(coordinates), *known, None)
        return empty_image(input, input.shape[0], size, *options[-2:])

    def differentiate(ctx: Any, grad: Tensor) -> list[Tensor | None]:
        wanted = ctx.needs_input_grad[:2]
        gradients = apply(f"{name}_backward", grad, *ctx.saved_tensors, *ctx.options, *wanted)
        return [g if is_wanted else None for g, is_wanted in zip(gradients, wanted, strict=True)]

    def run_backward(grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        """An operator cannot return None, so a skipped gradient is empty."""
        gradients = backward(grad, *arguments, torch.are_deterministic_algorithms_enabled())
        return tuple(grad.new_empty(0) if g is None else g for g in gradients)

    arguments = f"Tensor input, Tensor {coordinates_name}, {option_schema}"
    define(
        f"{name}({arguments}) -> Tensor",
        without_out(forward),
        fake=fake,
        gradient=Gradient(_remember_sampler, differentiate),
        autocast="float32",
    )
    without_defaults = re.sub("=[^,]+", "", arguments)
    define(
        f"{name}_backward(Tensor grad_output, {without_defaults}, bool input_grad,"
        f" bool {coordinates_name}_grad) -> (Tensor, Tensor)",
        run_backward,
        fake=_fake_gradients,
        gradient=no_second_derivative(name),
    )


def _remember_sampler(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[2:]


def _fake_gradients(grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    return tuple(
        tensor.new_empty(tensor.shape) if is_wanted else grad.new_empty(0)
        for tensor, is_wanted in zip(arguments[:2], arguments[-2:], strict=True)
    )


def _fake_grid(theta: Tensor, size: Sequence[Any], align_corners: bool) -> Tensor:
    if all(isinstance(length, int) for length in size[:1]):
        _core.shape_functions.affine_grid(spec_of(theta), with_stand_ins(size), align_corners)
    dtype = theta.dtype if theta.is_floating_point() else torch.float64
    return theta.new_empty((size[0], *size[2:], len(size) - 2), dtype=dtype)


def _linear(derivative: str) -> Gradient:
    """affine_grid and its backward pass are linear, so each is the other's derivative."""

    def remember(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        ctx.options = inputs[1:]

    return Gradient(remember, lambda ctx, grad: [apply(derivative, grad, *ctx.options)])


_define_sampler("grid_sample", "grid", _GRID_OPTIONS)
_define_sampler("warp_affine", "matrix", _MATRIX_OPTIONS)
_define_sampler("warp_perspective", "matrix", _MATRIX_OPTIONS)
_define_sampler("warp_flow", "flow", _FLOW_OPTIONS)
define(
    "affine_grid(Tensor theta, SymInt[] size, bool align_corners=False) -> Tensor",
    _core.affine_grid,
    fake=_fake_grid,
    gradient=_linear("affine_grid_backward"),
    autocast="float32",
)
define(
    "affine_grid_backward(Tensor grad_grid, SymInt[] size, bool align_corners) -> Tensor",
    _core.affine_grid_backward,
    fake=lambda grad, size, _: grad.new_empty((size[0], len(size) - 2, len(size) - 1)),
    gradient=_linear("affine_grid"),
)

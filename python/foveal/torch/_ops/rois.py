"""roi_align and roi_pool."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal.torch._ops.fakes import checked, empty_image
from foveal.torch._ops.operator import (
    LAYOUTS,
    Gradient,
    apply,
    define,
    no_second_derivative,
    without_out,
)

_POOL = f"int[2] output_size, float spatial_scale=1.0, {LAYOUTS}"
_ALIGN = (
    "int[2] output_size, float spatial_scale=1.0, int sampling_ratio=-1, bool aligned=False, "
    + LAYOUTS
)


def _bins(input: Tensor, boxes: Tensor, size: Sequence[int], *options: Any) -> Tensor:
    return empty_image(input, boxes.shape[0], size, *options[-2:])


_aligned_bins = checked(without_out(_core.shape_functions.roi_align), _bins)
_pooled_bins = checked(without_out(_core.shape_functions.roi_pool), _bins)


def _pooled_bins_and_argmax(*arguments: Any) -> tuple[Tensor, Tensor]:
    values = _pooled_bins(*arguments)
    return values, torch.empty_like(values, dtype=torch.int32)


def _remember_align(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    input, boxes, *options = inputs
    ctx.arguments = input.shape, *options
    ctx.save_for_backward(boxes)


def _remember_align_backward(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    _grad, boxes, _input_shape, *ctx.arguments = inputs
    ctx.save_for_backward(boxes)


def _remember_pool_input(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    input, boxes, *ctx.options = inputs
    ctx.save_for_backward(input, boxes)


def _pool_backward_from_input(ctx: Any, grad: Tensor) -> list[Tensor]:
    input, boxes = ctx.saved_tensors
    _, argmax = apply("roi_pool_with_argmax", input.detach(), boxes, *ctx.options)
    return [apply("roi_pool_backward", grad, boxes, argmax, input.shape, *ctx.options)]


def _remember_argmax(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    input, boxes, *options = inputs
    ctx.arguments = input.shape, *options
    ctx.save_for_backward(boxes, output[1])


def _on_what_was_saved(name: str) -> Any:
    return lambda ctx, grad, *_: [apply(name, grad, *ctx.saved_tensors, *ctx.arguments)]


define(
    f"roi_align(Tensor input, Tensor boxes, {_ALIGN}) -> Tensor",
    without_out(_core.roi_align),
    fake=_aligned_bins,
    gradient=Gradient(_remember_align, _on_what_was_saved("roi_align_backward")),
    autocast="float32_and_back",
)
define(
    f"roi_align_backward(Tensor grad, Tensor boxes, SymInt[] input_shape, {_ALIGN}) -> Tensor",
    _core.roi_align_backward,
    fake=checked(
        _core.shape_functions.roi_align_backward, lambda grad, _, shape, *__: grad.new_empty(shape)
    ),
    # The operator is linear, so it is the derivative of its own backward pass.
    gradient=Gradient(_remember_align_backward, _on_what_was_saved("roi_align")),
)
define(
    f"roi_pool(Tensor input, Tensor boxes, {_POOL}) -> Tensor",
    without_out(_core.roi_pool),
    fake=_pooled_bins,
    gradient=Gradient(_remember_pool_input, _pool_backward_from_input),
    autocast="float32_and_back",
)
define(
    f"roi_pool_with_argmax(Tensor input, Tensor boxes, {_POOL}) -> (Tensor, Tensor)",
    _core.roi_pool_with_argmax,
    fake=_pooled_bins_and_argmax,
    gradient=Gradient(_remember_argmax, _on_what_was_saved("roi_pool_backward")),
    autocast="float32_and_back",
)
define(
    "roi_pool_backward(Tensor grad, Tensor boxes, Tensor argmax, SymInt[] input_shape, "
    f"{_POOL}) -> Tensor",
    _core.roi_pool_backward,
    fake=checked(
        _core.shape_functions.roi_pool_backward, lambda grad, *rest: grad.new_empty(rest[2])
    ),
    gradient=no_second_derivative("roi_pool"),
)

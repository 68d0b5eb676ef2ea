"""The copies."""

from collections.abc import Sequence
from typing import Any

import torch

from foveal import _core
from foveal.torch._ops.fakes import spec_of
from foveal.torch._ops.operator import Gradient, apply, define, without_out

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_SLICE = f"SymInt[] begin, SymInt[] end, SymInt[]? strides=None, int {'=0, int '.join(_MASKS)}=0"


def _check(x: torch.Tensor, begin: Any, end: Any, strides: Any, *masks: int) -> None:
    def unknown_as_none(values: Any) -> Any:
        if not isinstance(values, list | tuple):
            return values
        return [None if isinstance(value, torch.SymInt) else value for value in values]

    indices = map(unknown_as_none, (begin, end, strides))
    _core.shape_functions.strided_slice(spec_of(x), *indices, *masks, None)


def _sliced_shape(
    shape: Sequence[Any], begin: Any, end: Any, strides: Any, *masks: int
) -> list[Any]:
    """The result's shape as expressions in torch's symbolic sizes, which a range cannot give."""
    entries = range(len(begin))
    open_begin, open_end, ellipsis, added, shrunk = (
        [bool(mask >> entry & 1) for entry in entries] for mask in masks
    )
    unindexed = len(shape) - sum(not (ellipsis[i] or added[i]) for i in entries)
    sizes = iter(shape)
    result = []
    for i in entries:
        if ellipsis[i]:
            result += [next(sizes) for _ in range(unindexed)]
        elif added[i]:
            result.append(1)
        elif shrunk[i]:
            next(sizes)
        else:
            bounds = None if open_begin[i] else begin[i], None if open_end[i] else end[i]
            result.append(_length(next(sizes), *bounds, 1 if strides is None else strides[i]))
    return [*result, *sizes]


def _length(size: Any, begin: Any, end: Any, step: Any) -> Any:
    if step < 0:  # The same count as that of the mirrored slice.
        begin, end = (None if bound is None else -1 - bound for bound in (begin, end))
        step = -step

    def position(index: Any) -> Any:
        if index < 0:
            return 0 if _is_beyond_any_size(index) else torch.sym_max(index + size, 0)
        return size if _is_beyond_any_size(index) else torch.sym_min(index, size)

    first = 0 if begin is None else position(begin)
    last = size if end is None else position(end)
    covered = last if begin is None else torch.sym_max(last - first, 0)
    return covered if step == 1 else (covered + step - 1) // step


def _is_beyond_any_size(index: Any) -> bool:
    return isinstance(index, int) and abs(index) >= 2**62


def _fake_slice(x: torch.Tensor, *arguments: Any) -> torch.Tensor:
    _check(x, *arguments)
    return x.new_empty(_sliced_shape(x.shape, *arguments))


def _slice_backward(grad: torch.Tensor, shape: Sequence[int], *arguments: Any) -> torch.Tensor:
    result = grad.new_zeros(shape)
    _core.write_strided_slice(grad, *(*arguments, result))
    return result


def _remember_slice(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.arguments = inputs[0].shape, *inputs[1:]


def _remember_slice_backward(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.arguments = inputs[2:]


define(
    "contiguous(Tensor x) -> Tensor",
    without_out(_core.contiguous),
    fake=lambda x: x.new_empty(x.shape),
    gradient=Gradient(lambda ctx, inputs, output: None, lambda ctx, grad: [grad]),
)

define(
    f"strided_slice(Tensor x, {_SLICE}) -> Tensor",
    without_out(_core.strided_slice),
    fake=_fake_slice,
    gradient=Gradient(
        _remember_slice, lambda ctx, grad: [apply("strided_slice_backward", grad, *ctx.arguments)]
    ),
)

define(
    f"strided_slice_backward(Tensor grad, SymInt[] shape, {_SLICE}) -> Tensor",
    _slice_backward,
    fake=lambda grad, shape, *arguments: grad.new_empty(shape),
    gradient=Gradient(
        _remember_slice_backward, lambda ctx, grad: [apply("strided_slice", grad, *ctx.arguments)]
    ),
)

"""Operators that only call torch's own, which Inductor would otherwise decompose.

The call then reaches our override, which serves, declines and verifies it like any other.
Inductor's caches outlive a release and know only these names, so a change needs a new name.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten

_library = torch.library.Library("foveal_compiled", "DEF")
_library.define(
    "grid_sample(Tensor input, Tensor grid, int mode, int padding, bool align_corners) -> Tensor"
)
_library.define(
    "upsample(Tensor input, str name, SymInt[]? size, bool align_corners, float[]? scales, "
    "bool channels_last) -> Tensor"
)
# torch's own takes no dynamic sizes.
_library.define(
    "upsample_backward(Tensor grad, str name, SymInt[] input_shape, bool align_corners, "
    "float[]? scales, bool channels_last) -> Tensor"
)

grid_sample = torch.ops.foveal_compiled.grid_sample.default
upsample = torch.ops.foveal_compiled.upsample.default
upsample_backward = torch.ops.foveal_compiled.upsample_backward.default


def _sample(input: Tensor, grid: Tensor, *options: Any) -> Any:
    return aten.grid_sampler_2d.default(input, grid, *options).contiguous()


def _fake_sample(input: Tensor, grid: Tensor, *options: Any) -> Tensor:
    return input.new_empty((*input.shape[:2], *grid.shape[1:3]))


def _save_sample(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[2:]


def _differentiate_sample(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    wanted = ctx.needs_input_grad[:2]
    gradients = aten.grid_sampler_2d_backward(grad, *ctx.saved_tensors, *ctx.options, wanted)
    return *(g if w else None for g, w in zip(gradients, wanted, strict=True)), None, None, None


def _upsample(
    input: Tensor, name: str, size: Any, align_corners: bool, scales: Any, channels_last: bool
) -> Any:
    result = getattr(aten, name).vec(input, size, align_corners, scales)
    return result.contiguous(memory_format=_memory_format(input, channels_last))


def _fake_upsample(
    input: Tensor, name: str, size: Any, align_corners: bool, scales: Any, channels_last: bool
) -> Tensor:
    return torch.empty(
        (*input.shape[:2], *(size or _scaled(input.shape[2:], scales))),
        dtype=input.dtype,
        device=input.device,
        memory_format=_memory_format(input, channels_last),
    )


def _save_upsample(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    input, name, _, *options = inputs
    ctx.options = name, input.shape, *options


def _differentiate_upsample(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return upsample_backward(grad, *ctx.options), *[None] * 5


def _upsample_backward(
    grad: Tensor, name: str, shape: Any, align_corners: bool, scales: Any, channels_last: bool
) -> Any:
    backward = getattr(aten, f"{name}_backward").default
    result = backward(grad, grad.shape[2:], shape, align_corners, *(scales or ()))
    return result.contiguous(memory_format=_memory_format(grad, channels_last))


def _fake_upsample_backward(grad: Tensor, name: str, shape: Any, *options: Any) -> Tensor:
    return _fake_upsample(grad, name, shape[2:], *options)


def _scaled(sizes: Sequence[int], scales: Sequence[float]) -> list[int]:
    return [
        size * int(scale) if scale == int(scale) else torch.sym_int(size * scale)
        for size, scale in zip(sizes, scales, strict=True)
    ]


def _memory_format(input: Tensor, channels_last: bool) -> torch.memory_format:
    if not channels_last:
        return torch.contiguous_format
    return torch.channels_last if input.dim() == 4 else torch.channels_last_3d


for _op, _kernel, _fake, _save, _differentiate in (
    (grid_sample, _sample, _fake_sample, _save_sample, _differentiate_sample),
    (upsample, _upsample, _fake_upsample, _save_upsample, _differentiate_upsample),
):
    _library.impl(_op, _kernel, "CPU")
    torch.library.register_fake(_op, _fake, lib=_library)
    torch.library.register_autograd(_op, _differentiate, setup_context=_save, lib=_library)
_library.impl(upsample_backward, _upsample_backward, "CPU")
torch.library.register_fake(upsample_backward, _fake_upsample_backward, lib=_library)

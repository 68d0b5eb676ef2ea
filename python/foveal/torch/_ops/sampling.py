"""grid_sample, affine_grid and the warps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from foveal import _core
from foveal._errors import InvalidArgument
from foveal.torch._ops._define import define, spec_of

_MODES = "str mode, str padding_mode"
_LAYOUTS = "str layout, str? output_layout"
_MATRIX_OPTIONS = f"SymInt[] size, {_MODES}, bool inverse, float fill, {_LAYOUTS}"


def sample(name: str, input: Any, coordinates: Any, options: Sequence[Any], out: Any) -> Any:
    """One of foveal's sampling functions, as a call that torch sees."""
    if not isinstance(input, torch.Tensor):
        # The result is no tensor then, so it has no gradient.
        return getattr(_core, name)(input, coordinates, *options, out)
    if out is not None:
        raise InvalidArgument(f"{name}: out must be None for a call that torch differentiates")
    if not isinstance(coordinates, torch.Tensor):
        coordinates = torch.as_tensor(np.array(coordinates), device=input.device)
    if not torch.compiler.is_compiling():
        # The dispatcher would refuse a wrong option with an error of its own.
        getattr(_core.rules, name)(input, coordinates, *options, None)
    return getattr(torch.ops.foveal, name)(input, coordinates, *options)


def _define_sampler(name: str, coordinates_name: str, option_schema: str) -> None:
    forward, backward = getattr(_core, name), getattr(_core, f"{name}_backward")
    takes_size = coordinates_name == "matrix"

    def fake(input: torch.Tensor, coordinates: torch.Tensor, *options: Any) -> torch.Tensor:
        size = options[0] if takes_size else coordinates.shape[1:-1]
        known = (_with_stand_ins(size), *options[1:]) if takes_size else options
        getattr(_core.rules, name)(spec_of(input), spec_of(coordinates), *known, None)
        layout, output_layout = options[-2:]
        channels = input.shape[1 if layout == "channels_first" else -1]
        if (output_layout or layout) == "channels_first":
            return input.new_empty((input.shape[0], channels, *size))
        return input.new_empty((input.shape[0], *size, channels))

    def setup_context(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.options = inputs[2:]

    def differentiate(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        wanted = ctx.needs_input_grad[:2]
        op = getattr(torch.ops.foveal, f"{name}_backward")
        gradients = op(grad, *ctx.saved_tensors, *ctx.options, *wanted)
        kept = [g if is_wanted else None for g, is_wanted in zip(gradients, wanted, strict=True)]
        return *kept, *[None] * len(ctx.options)

    arguments = f"Tensor input, Tensor {coordinates_name}, {option_schema}"
    define(
        f"{name}({arguments}) -> Tensor",
        lambda *given: forward(*given, None),
        fake=fake,
        setup_context=setup_context,
        backward=differentiate,
        autocast="float32",
    )
    define(
        f"{name}_backward(Tensor grad_output, {arguments}, bool input_grad,"
        f" bool {coordinates_name}_grad) -> (Tensor, Tensor)",
        _with_empty_for_skipped(backward),
        fake=_fake_gradients,
    )


def _with_stand_ins(size: Sequence[Any]) -> list[int]:
    """The rules take no symbols, and accept any size in their place."""
    return [length if isinstance(length, int) else 1 for length in size]


def _with_empty_for_skipped(backward: Callable[..., Any]) -> Callable[..., Any]:
    def run(grad: torch.Tensor, *arguments: Any) -> tuple[torch.Tensor, ...]:
        gradients = backward(grad, *arguments, torch.are_deterministic_algorithms_enabled())
        return tuple(grad.new_empty(0) if g is None else g for g in gradients)

    return run


def _fake_gradients(grad: torch.Tensor, *arguments: Any) -> tuple[torch.Tensor, ...]:
    return tuple(
        tensor.new_empty(tensor.shape) if is_wanted else grad.new_empty(0)
        for tensor, is_wanted in zip(arguments[:2], arguments[-2:], strict=True)
    )


_define_sampler("grid_sample", "grid", f"{_MODES}, bool align_corners, str coordinates, {_LAYOUTS}")
_define_sampler("warp_affine", "matrix", _MATRIX_OPTIONS)
_define_sampler("warp_perspective", "matrix", _MATRIX_OPTIONS)
_define_sampler("warp_flow", "flow", f"{_MODES}, float fill, {_LAYOUTS}")


def _fake_grid(theta: torch.Tensor, size: Sequence[Any], align_corners: bool) -> torch.Tensor:
    if all(isinstance(length, int) for length in size[:1]):
        _core.rules.affine_grid(spec_of(theta), _with_stand_ins(size), align_corners)
    return theta.new_empty((size[0], *size[2:], len(size) - 2))


def _fake_theta(grad: torch.Tensor, size: Sequence[Any], align_corners: bool) -> torch.Tensor:
    return grad.new_empty((size[0], len(size) - 2, len(size) - 1))


def _keep_options(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.options = inputs[1:]


# Both directions are linear, so each is the other's gradient.
for _name, _other, _argument, _fake in [
    ("affine_grid", "affine_grid_backward", "theta", _fake_grid),
    ("affine_grid_backward", "affine_grid", "grad_grid", _fake_theta),
]:
    define(
        f"{_name}(Tensor {_argument}, SymInt[] size, bool align_corners) -> Tensor",
        getattr(_core, _name),
        fake=_fake,
        setup_context=_keep_options,
        backward=lambda ctx, grad, other=_other: (
            getattr(torch.ops.foveal, other)(grad, *ctx.options),
            None,
            None,
        ),
        autocast="float32" if _name == "affine_grid" else None,
    )

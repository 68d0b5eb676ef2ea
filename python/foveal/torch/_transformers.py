"""The deformable attention of transformers' models. Each model has its own copy of the code."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    INVALID,
    SMALL,
    Comparison,
    Decline,
    Example,
    Function,
    Hook,
    Reason,
    example,
    settings,
    worst_of,
)
from foveal._torch_private import has_storage, is_observed
from foveal._torch_route import wants_gradient
from foveal.torch._compare import compare_floats, compare_metadata, typical_size
from foveal.torch._hook import (
    DTYPE,
    FULL_FLOATS,
    NOT_PLAIN,
    TensorFunctionHook,
    TensorHook,
    are_plain,
    noise,
)

Levels = list[tuple[int, int]]
Gradients = tuple[Tensor | None, ...]

_HALVES = (torch.float16, torch.bfloat16)
# foveal copies the maps, and of a single image the original does not.
_MAX_PIXELS_PER_SAMPLE = 10


class _Attention(TensorFunctionHook):
    """A subclass puts one form of the function in terms of `deformable_attention`."""

    name = "transformers.deformable_attention"

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._gradients = _Gradients(self._original_gradients).replacement()

    def arguments_for(
        self, value: Tensor, levels: Levels, locations: Tensor, weights: Tensor
    ) -> tuple[Any, ...]:
        raise NotImplementedError

    def attend(
        self, value: Tensor, shapes: Any, locations: Tensor, weights: Tensor
    ) -> Tensor | Reason:
        tensors = value, locations, weights
        if not are_plain(*tensors):
            return NOT_PLAIN
        if locations.dtype is torch.float32 and torch.is_autocast_enabled("cpu"):
            # grid_sample then widens the maps, and its result widens the weights.
            value, weights = (x.float() if x.dtype in _HALVES else x for x in (value, weights))
            tensors = value, locations, weights
        if value.dtype not in FULL_FLOATS or not value.dtype is locations.dtype is weights.dtype:
            return DTYPE
        levels = [tuple(map(operator.index, sides)) for sides in shapes]
        if not all(x.numel() for x in tensors) or any(len(s) != 2 or min(s) < 1 for s in levels):
            return INVALID
        is_sparse = value.shape[:3].numel() > _MAX_PIXELS_PER_SAMPLE * weights.numel()
        if is_sparse and len(value) == 1 and settings.thresholds:
            return SMALL
        result: Tensor
        if wants_gradient(torch, *tensors):
            # The original saves none of its arguments, so a program is free to change them.
            copies = (x.clone() for x in tensors)
            result = _Recorded.apply(self._gradients, levels, *copies)
        else:
            result = _core.deformable_attention(value, levels, locations, weights)
        return result

    def examples(self) -> Iterator[Example]:
        yield example(*self.arguments_for(*_example_arguments()))

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        value = next(argument for argument in arguments if isinstance(argument, Tensor))
        double = self.original_in(torch.float64, arguments)
        return worst_of(
            [compare_metadata(ours, theirs), compare_floats(ours, theirs, double, value)]
        )

    def _original_gradients(
        self,
        grad: Tensor,
        value: Tensor,
        levels: Levels,
        locations: Tensor,
        weights: Tensor,
        *wanted: bool,
    ) -> Gradients:
        tensors = [
            x if x.requires_grad else x.detach().requires_grad_(is_wanted)
            for x, is_wanted in zip((value, locations, weights), wanted, strict=True)
        ]
        is_recorded = torch.is_grad_enabled()
        with torch.enable_grad():
            result = self.original(*self.arguments_for(tensors[0], levels, *tensors[1:]))
        inputs = list(itertools.compress(tensors, wanted))
        found = iter(torch.autograd.grad(result, inputs, grad, create_graph=is_recorded))
        return tuple(next(found).contiguous() if is_wanted else None for is_wanted in wanted)


class _Gradients(TensorHook):
    """The backward pass of a served call. It is attached to nothing but that call's node."""

    name = f"{_Attention.name}_backward"
    compare = TensorHook.compare_rounded

    def screen(self, entry: Function, decline: Decline) -> Function:
        def differentiate(grad: Tensor, *arguments: Any) -> Any:
            # Second derivatives and batches of gradients are the original's.
            is_plain = type(grad) is Tensor and has_storage(grad) and not is_observed()
            is_ours = is_plain and not torch.is_grad_enabled() and self.name not in settings.skip
            return (entry if is_ours else self.original)(grad, *arguments)

        return differentiate

    def serve(self, *arguments: Any) -> Gradients:
        return tuple(_core.deformable_attention_backward(*arguments))

    def examples(self) -> Iterator[Example]:
        yield example(noise(2, 3, 6, low=-1), *_example_arguments(), True, True, True)

    def terms(self, place: int, arguments: tuple[Any, ...]) -> Any:
        grad, value, levels, _, weights = arguments[:5]
        of_value, of_weight = typical_size(weights), typical_size(value)
        return grad * (of_value, of_value * of_weight * max(map(max, levels)), of_weight)[place]


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gradients: Function, levels: Levels, *tensors: Tensor) -> Any:
        ctx.gradients, ctx.levels = gradients, levels
        ctx.save_for_backward(*tensors)
        return _core.deformable_attention(tensors[0], levels, tensors[1], tensors[2])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        value, locations, weights = ctx.saved_tensors
        arguments = value, ctx.levels, locations, weights
        return None, None, *ctx.gradients(grad, *arguments, *ctx.needs_input_grad[2:])


def _example_arguments() -> tuple[Tensor, Levels, Tensor, Tensor]:
    locations = noise(2, 3, 2, 2, 3, 2, low=-0.2, high=1.2)
    return noise(2, 26, 2, 3, low=-1), [(4, 5), (2, 3)], locations, noise(2, 3, 2, 2, 3)


class _Module(_Attention):
    function = "MultiScaleDeformableAttention.forward"

    def serve(
        self,
        module: Any,
        value: Tensor,
        value_spatial_shapes: Tensor,
        value_spatial_shapes_list: Any,
        level_start_index: Tensor,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: int,
    ) -> Tensor | Reason:
        return self.attend(value, value_spatial_shapes_list, sampling_locations, attention_weights)

    def arguments_for(
        self, value: Tensor, levels: Levels, locations: Tensor, weights: Tensor
    ) -> tuple[Any, ...]:
        """A module that had any state of its own would fail the self-check on this None."""
        shapes = torch.tensor(levels, device="cpu")
        sizes = shapes.prod(1)
        return None, value, shapes, levels, sizes.cumsum(0) - sizes, locations, weights, 64


class _Function(_Attention):
    function = "multi_scale_deformable_attention"

    def serve(
        self,
        value: Tensor,
        value_spatial_shapes: Any,
        sampling_locations: Tensor,
        attention_weights: Tensor,
    ) -> Tensor | Reason:
        return self.attend(value, value_spatial_shapes, sampling_locations, attention_weights)

    def arguments_for(
        self, value: Tensor, levels: Levels, locations: Tensor, weights: Tensor
    ) -> tuple[Any, ...]:
        return value, levels, locations, weights


class _FlatFunction(_Attention):
    """Its levels and points share one axis."""

    function = "multi_scale_deformable_attention_v2"

    def serve(
        self,
        value: Tensor,
        value_spatial_shapes: Any,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        num_points_list: Sequence[int],
        method: str = "default",
    ) -> Tensor | Reason:
        if method != "default":
            return "discrete sampling"
        if not are_plain(value, sampling_locations, attention_weights):
            return NOT_PLAIN  # Before a GPU has been given the padding to do.
        counts = list(num_points_list)
        if min(counts, default=0) < 1 or sampling_locations.shape[3:] != (sum(counts), 2):
            return INVALID
        if attention_weights.shape[3:] != (sum(counts),):
            return INVALID
        # A level with fewer points gets more, which lie outside its map and weigh nothing.
        locations = _by_level(sampling_locations, counts, -1)
        weights = _by_level(attention_weights, counts, 0)
        return self.attend(value, value_spatial_shapes, locations, weights)

    def arguments_for(
        self, value: Tensor, levels: Levels, locations: Tensor, weights: Tensor
    ) -> tuple[Any, ...]:
        points = [weights.shape[4]] * len(levels)
        return value, levels, locations.flatten(3, 4), weights.flatten(3, 4), points


def _by_level(points: Tensor, counts: list[int], filler: float) -> Tensor:
    """From [B, Q, heads, sum of counts, ...] to [B, Q, heads, L, greatest count, ...]."""
    shape = *points.shape[:3], len(counts), max(counts), *points.shape[4:]
    if min(counts) == max(counts):
        return points.view(shape)
    padded = points.new_full(shape, filler)
    for level, count in enumerate(counts):
        padded[:, :, :, level, :count] = points.narrow(3, sum(counts[:level]), count)
    return padded


_MODELS = {
    _Module: (
        "deformable_detr",
        "grounding_dino",
        "lw_detr",
        "mm_grounding_dino",
        "omdet_turbo",
        "pp_doclayout_v2",
        "pp_doclayout_v3",
        "pp_doclayout_v4",
        "rf_detr",
        "rt_detr",
    ),
    _Function: ("mask2former", "oneformer"),
    _FlatFunction: ("d_fine", "deimv2", "rt_detr_v2"),
}

HOOKS: tuple[type[Hook], ...] = tuple(
    type(model, (form,), {"module": f"transformers.models.{model}.modeling_{model}"})
    for form, models in _MODELS.items()
    for model in models
)

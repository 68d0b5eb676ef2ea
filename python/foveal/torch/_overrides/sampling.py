"""grid_sample and its gradients."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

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
    Reason,
    example,
    settings,
)
from foveal._torch_private import current_autograd_node, is_in_torch_dispatch
from foveal.torch._compare import compare_exactly, typical_size
from foveal.torch._hook import DTYPE, FULL_FLOATS, noise
from foveal.torch._overrides.override import Override

_BILINEAR, _NEAREST, _BICUBIC = range(3)
_MODES = {_BILINEAR: "bilinear", _NEAREST: "nearest", _BICUBIC: "bicubic"}
_PADDINGS = {0: "zeros", 1: "border", 2: "reflection"}

# With fewer channels, torch's 2-D kernel picks nearest pixels as fast as ours at any size.
_MIN_NEAREST_CHANNELS = 8

# With fewer elements in each 2-D image's result, our gradients may be no faster than torch's.
_MIN_ELEMENTS_PER_IMAGE = 128
# The same in samples for nearest, however many channels they have.
_MIN_NEAREST_SAMPLES = 1024

# The largest coordinate for each padding at which torch's own arithmetic has not yet overflowed,
# or lost count of the reflections.
_COORDINATE_LIMITS = {0: 1e18, 1: 1e18, 2: 1e3}


class _GridSampler(Override):
    rank: ClassVar[int]
    # By mode, the fewest elements of a result that is worth serving. Half precision always is,
    # because the original's is wrong.
    min_elements: ClassVar[dict[int, int]]

    def __init__(self, original: Function, checked_original: Function | None = None) -> None:
        super().__init__(original, checked_original)
        self._accepted: dict[tuple[torch.dtype, int], bool] = {}

    def objection(self, input: Tensor, grid: Tensor, mode: int, padding: int) -> Reason | None:
        if input.dim() != self.rank:
            return INVALID
        if grid.dtype is not input.dtype:
            return DTYPE
        if mode not in _MODES or padding not in _PADDINGS:
            return INVALID
        if not self._original_accepts(input, mode):
            return "the original refuses the dtype or mode"
        if grid.is_cpu and not _core.is_bounded(grid, _COORDINATE_LIMITS[padding]):
            return "non-finite or huge grid"
        return None

    def _original_accepts(self, input: Tensor, mode: int) -> bool:
        """Asks the original, whose dtypes and modes differ between releases and devices."""
        key = input.dtype, mode
        if key not in self._accepted:
            try:
                pixel = input.new_zeros((1,) * self.rank)
                grid = input.new_zeros((1,) * (self.rank - 1) + (self.rank - 2,))
                self.try_original(pixel, grid, mode)
                self._accepted[key] = input.is_floating_point()
            except RuntimeError:
                self._accepted[key] = False
        return self._accepted[key]

    def try_original(self, pixel: Tensor, grid: Tensor, mode: int) -> None:
        raise NotImplementedError

    def examples(self) -> Iterator[Example]:
        axes = self.rank - 2
        image, grid = noise(1, 2, *[5] * axes), noise(1, *[3] * axes, axes, low=-1.2, high=1.2)
        for mode, padding in zip(_MODES, _PADDINGS, strict=True):
            yield example(image, grid, mode, padding, mode == _BICUBIC)


class _Forward(_GridSampler):
    def screen(self, entry: Function, decline: Decline) -> Function:
        original, rank = self.original, self.rank
        min_coordinates = {mode: count * (rank - 2) for mode, count in self.min_elements.items()}

        def sample(input: Tensor, grid: Tensor, mode: int, padding: int, align: bool) -> Any:
            shape = input.shape
            if len(shape) == rank and settings.thresholds and input.dtype in FULL_FLOATS:
                if grid.numel() * shape[1] < min_coordinates.get(mode, 0):
                    decline(SMALL)
                    return original(input, grid, mode, padding, align)
                if mode == _NEAREST and rank == 4 and shape[1] < _MIN_NEAREST_CHANNELS:
                    decline("nearest on few channels, which torch does as fast")
                    return original(input, grid, mode, padding, align)
            return entry(input, grid, mode, padding, align)

        return sample

    def serve(
        self, input: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
    ) -> Tensor | Reason:
        return self.objection(input, grid, mode, padding) or _core.grid_sample(
            input, grid, *_options(mode, padding, align_corners), None
        )

    def try_original(self, pixel: Tensor, grid: Tensor, mode: int) -> None:
        self.original(pixel, grid, mode, 0, False)

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        if arguments[2] != _NEAREST:
            return self.compare_rounded(ours, theirs, arguments)
        if ours.dtype not in FULL_FLOATS:
            theirs = self.original_in(torch.float32, arguments).to(theirs.dtype)
        return compare_exactly(ours, theirs)


class _Backward(_GridSampler):
    def screen(self, entry: Function, decline: Decline) -> Function:
        original, min_elements = self.original, self.min_elements

        def differentiate(*arguments: Any) -> Any:
            grad, mode = arguments[0], arguments[3]
            elements = grad.numel()
            is_small = elements < min_elements.get(mode, 0)
            if not is_small and grad.dim() == 4:
                images, _, height, width = grad.shape
                is_small = elements < _MIN_ELEMENTS_PER_IMAGE * images or (
                    mode == _NEAREST and height * width < _MIN_NEAREST_SAMPLES
                )
            if not (is_small and settings.thresholds and grad.dtype in FULL_FLOATS):
                return entry(*arguments)
            decline(SMALL)
            return original(*arguments)

        return differentiate

    def serve(
        self,
        grad: Tensor,
        input: Tensor,
        grid: Tensor,
        mode: int,
        padding: int,
        align_corners: bool,
        wanted: Sequence[bool],
    ) -> tuple[Tensor | None, Tensor | None] | Reason:
        objection = self.objection(input, grid, mode, padding)
        if objection or grad.dtype is not input.dtype:
            return objection or DTYPE
        gradients: tuple[Tensor | None, Tensor | None] = _core.grid_sample_backward(
            grad,
            input,
            grid,
            *_options(mode, padding, align_corners),
            wanted[0],
            wanted[1] or not _is_called_by_autograd(),
            input.is_cpu or torch.are_deterministic_algorithms_enabled(),
        )
        return gradients

    def try_original(self, pixel: Tensor, grid: Tensor, mode: int) -> None:
        self.original(pixel, pixel, grid, mode, 0, False, [False, True])

    def examples(self) -> Iterator[Example]:
        for forward, _ in super().examples():
            yield example(noise(1, 2, *[3] * (self.rank - 2)), *forward, [True, True])

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        wants_grid = arguments[-1][1]
        return self.compare_rounded(ours if wants_grid else ours[:1], theirs, arguments)

    def terms(self, place: int, arguments: tuple[Any, ...]) -> Any:
        grad, input = arguments[:2]
        if place == 0:
            return grad
        return grad.double() * (typical_size(input) * max(input.shape[2:]) / 2)


class GridSampler2d(_Forward):
    name = "aten::grid_sampler_2d"
    rank = 4
    min_elements: ClassVar = {_BILINEAR: 12288, _NEAREST: 524288, _BICUBIC: 4096}


class GridSampler2dBackward(_Backward):
    name = "aten::grid_sampler_2d_backward"
    rank = 4
    min_elements: ClassVar = {_BILINEAR: 12288, _NEAREST: 32768, _BICUBIC: 1024}


class GridSampler3d(_Forward):
    name = "aten::grid_sampler_3d"
    rank = 5
    min_elements: ClassVar = {_BILINEAR: 1024, _NEAREST: 16384, _BICUBIC: 128}


class GridSampler3dBackward(_Backward):
    name = "aten::grid_sampler_3d_backward"
    rank = 5
    min_elements: ClassVar = {_BILINEAR: 1024, _NEAREST: 32768, _BICUBIC: 128}


def _options(mode: int, padding: int, align_corners: bool) -> tuple[Any, ...]:
    return _MODES[mode], _PADDINGS[padding], align_corners, "normalized", "channels_first", None


def _is_called_by_autograd() -> bool:
    """The original returns the grid's gradient even unasked, but autograd never looks at it."""
    node = current_autograd_node()
    return node is not None and node.name().startswith("GridSampler") and not is_in_torch_dispatch()

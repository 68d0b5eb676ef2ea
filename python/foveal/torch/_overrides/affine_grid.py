"""affine_grid and its gradient."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    INVALID,
    Comparison,
    Decline,
    Example,
    Function,
    Reason,
    example,
)
from foveal._torch_private import has_storage, is_observed
from foveal.torch._hook import DTYPE, FULL_FLOATS, SUMMATIONS, noise
from foveal.torch._overrides.override import CompositeOverride, Override

_SIZES = {2: [2, 1, 13, 14], 3: [2, 1, 5, 6, 7]}


class _Either(Override):
    def obstacle(self) -> Reason | None:
        if torch.is_autocast_enabled("cpu"):
            return "autocast, which narrows torch's product"
        is_narrow = torch.backends.mkldnn.matmul.fp32_precision == "bf16"
        return "a matmul precision that may narrow torch's product" if is_narrow else None

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return self.compare_rounded(ours, theirs, arguments)


class AffineGrid(_Either, CompositeOverride):
    """The grid's last bit decides which pixel is nearest, so it rounds as the original does."""

    name = "aten::affine_grid_generator"

    def __init__(self, original: Function, checked_original: Function | None = None) -> None:
        super().__init__(original, checked_original)
        self._summations: dict[tuple[torch.dtype, int], str] = {}

    def serve(self, theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor | Reason:
        if theta.dtype not in FULL_FLOATS:
            return DTYPE
        if len(size) - 2 not in _SIZES or min(size) < 1:
            return INVALID
        key = theta.dtype, len(size) - 2
        if key not in self._summations:
            self._summations[key] = self._find_summation(*key)
        try:
            return _grid(theta.contiguous(), size, align_corners, self._summations[key])
        except RuntimeError:
            return INVALID  # It is too large.

    def _find_summation(self, dtype: torch.dtype, dims: int) -> str:
        """The one that comes closest to this machine's BLAS."""
        arguments = _theta(dims, dtype), _SIZES[dims], False
        with self.isolated():
            theirs = self.original(*arguments)
            return min(SUMMATIONS, key=lambda way: int((_grid(*arguments, way) != theirs).sum()))

    def examples(self) -> Iterator[Example]:
        for dims, size in _SIZES.items():
            yield example(_theta(dims, torch.float32), size, dims == 2)


class AffineGridBackward(_Either):
    name = "aten::affine_grid_generator_backward"
    # The original is made of other operators, and autograd records those.
    cpu_key = "AutogradCPU"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def differentiate(grad: Tensor, size: Sequence[int], align_corners: bool) -> Any:
            if is_observed() or type(grad) is not Tensor or not has_storage(grad):
                return original(grad, size, align_corners)
            return entry(grad, size, align_corners)

        return differentiate

    def serve(self, grad: Tensor, size: Sequence[int], align_corners: bool) -> Tensor | Reason:
        if grad.dtype not in FULL_FLOATS:
            return DTYPE
        if grad.requires_grad and torch.is_grad_enabled():
            return "a second derivative"
        if not grad.numel():
            return INVALID
        # The original's is a transposed product.
        return _core.affine_grid_backward(grad, size, align_corners).mT.contiguous().mT

    def examples(self) -> Iterator[Example]:
        for dims, size in _SIZES.items():
            yield example(noise(size[0], *size[2:], dims), size, dims == 2)


def _grid(theta: Tensor, size: Sequence[int], align_corners: bool, summation: str) -> Tensor:
    grid = theta.new_empty((size[0], *size[2:], len(size) - 2))
    _core.affine_grid_like_torch(theta, align_corners, summation, grid)
    return grid


def _theta(dims: int, dtype: torch.dtype) -> Tensor:
    return noise(_SIZES[dims][0], dims, dims + 1, low=-1, dtype=dtype)

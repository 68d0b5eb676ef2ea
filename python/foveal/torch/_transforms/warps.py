"""The steps of `rotate`, `affine` and `perspective` on tensors: making a grid, and applying it."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    INVALID,
    SMALL,
    Decline,
    Example,
    Function,
    Hook,
    Reason,
    example,
    settings,
)
from foveal._takeover.hook import originals_only
from foveal._torch_private import has_function_mode, is_observed
from foveal.torch._hook import (
    DTYPE,
    NOT_PLAIN,
    SUMMATIONS,
    TensorFunctionHook,
    are_plain,
    noise,
)
from foveal.torch._transforms.tensor_hook import V1, V2, TensorTransform, example_images

# torch multiplies a smaller grid with other kernels.
_MIN_GRID_PIXELS = 700
_CPU = torch.device("cpu")


class _Grid(TensorFunctionHook):
    """The grid's last bit decides which pixel is nearest, so it must be the original's."""

    name = "torchvision.transforms.warp_grid"
    multiplies_matrices = uses_default_dtype = True

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._summation_at = functools.cache(self._find_summation)

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def grid(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode():
                return original(*arguments, **keywords)
            height, width = keywords.get("oh"), keywords.get("ow")  # As torchvision passes them.
            if type(height) is type(width) is int and height * width < _MIN_GRID_PIXELS:
                decline(SMALL)
                return original(*arguments, **keywords)
            return entry(*arguments, **keywords)

        return grid

    def make(self, matrix: Any, input_size: list[int], height: int, width: int) -> Tensor | Reason:
        if type(height) is not int or type(width) is not int or min(height, width) < 1:
            return INVALID
        if height * width < _MIN_GRID_PIXELS:
            return SMALL
        backend = torch.backends.mkldnn
        summation = self._summation_at((backend.enabled, backend.matmul.fp32_precision))
        if summation is None:
            return "a matrix product that rounds in another order"
        try:
            return _grid(matrix, input_size, height, width, summation)
        except RuntimeError:
            return INVALID  # It is too large.

    def _find_summation(self, _settings: object) -> str | None:
        """That of the library which torch's settings give a product to just now."""
        matrix, arguments = self.example_call(37, 41)
        with self._comparing():
            theirs = self.original(*arguments)
            grids = ((way, _grid(matrix, [37, 41], 37, 41, way)) for way in SUMMATIONS)
            return next((way for way, ours in grids if torch.equal(ours, theirs)), None)

    def example_call(self, height: int, width: int) -> tuple[list[float], tuple[Any, ...]]:
        """A matrix, and the arguments that have it."""
        raise NotImplementedError

    def examples(self) -> Iterator[Example]:
        yield from (example(*self.example_call(*size)[1]) for size in ((31, 35), (225, 223)))


class _AffineGrid(_Grid):
    def serve(self, theta: Tensor, w: int, h: int, ow: int, oh: int) -> Tensor | Reason:
        if not are_plain(theta) or theta.requires_grad:
            return NOT_PLAIN
        if theta.dtype is not torch.float32:
            return DTYPE
        if theta.shape != (1, 2, 3):
            return INVALID
        [[across, down]] = theta.tolist()
        return self.make(across + down, [h, w], oh, ow)

    def example_call(self, height: int, width: int) -> tuple[list[float], tuple[Any, ...]]:
        theta = noise(1, 2, 3, low=-2, high=2)
        return theta.flatten().tolist(), (theta, width, height, width, height)


class _PerspectiveGrid(_Grid):
    def serve(self, coeffs: Any, ow: int, oh: int, dtype: Any, device: Any) -> Tensor | Reason:
        if device != _CPU:
            return NOT_PLAIN
        if dtype is not torch.float32:
            return DTYPE
        is_matrix = type(coeffs) in (list, tuple) and len(coeffs) == 8
        if not (is_matrix and all(isinstance(entry, int | float) for entry in coeffs)):
            return INVALID
        return self.make(coeffs, [oh, ow], oh, ow)

    def example_call(self, height: int, width: int) -> tuple[list[float], tuple[Any, ...]]:
        matrix = [1.1, 0.3, -7.7, -0.2, 0.9, 3.1, 0.0013, -0.0007]
        return matrix, (matrix, width, height, torch.float32, _CPU)


class _Warp(TensorTransform):
    """The hook on `grid_sample` rounds its own way, which now and then would change a byte."""

    name = "torchvision.transforms.warp"
    version: ClassVar[str]
    dtypes = (torch.uint8,)
    uses_default_dtype = False

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, screened = self.original, super().screen(entry, decline)

        def warp(*arguments: Any, **keywords: Any) -> Any:
            image = arguments[0] if arguments else None
            # Floats are not declined, since they go on to that hook.
            if not isinstance(image, Tensor) or image.dtype is not torch.uint8 or is_observed():
                return original(*arguments, **keywords)
            if not image.is_nested and _is_too_small(image.shape):
                decline(SMALL)
                return self.fall_back(*arguments, **keywords)
            return screened(*arguments, **keywords)

        return warp

    def objection(self, image: Tensor) -> Reason | None:
        return INVALID if image.dim() < 3 or (image.dim() > 4 and self.version == "v1") else None

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        with originals_only():  # Past that hook too.
            return self.original(*arguments, **keywords)

    def serve(self, image: Tensor, /, grid: Tensor, mode: str, fill: Any) -> Tensor | Reason:
        if not are_plain(grid) or grid.requires_grad:
            return NOT_PLAIN
        if mode not in ("nearest", "bilinear") or grid.dim() != 4:
            return INVALID
        # The kernel would refuse these too, but its exception takes long.
        if grid.dtype is not torch.float32:
            return DTYPE
        fills = [fill] if type(fill) in (int, float) else fill
        if type(fills) in (list, tuple) and not all(map(_is_level, fills)):
            return "a fill that is not a number from 0 to 255"
        result = image.new_empty((*image.shape[:-2], *grid.shape[1:3]))
        is_finite = _core.warp_like_torchvision(
            image, grid, mode == "nearest", fills, self.version, result
        )
        return result if is_finite else "a grid that is not finite"

    def examples(self) -> Iterator[Example]:
        grid = noise(1, 13, 14, 2, low=-1.2, high=1.2)
        image, batch = example_images(torch.uint8)
        for mode in ("nearest", "bilinear"):
            yield example(image, grid, mode, [0.3, 7, 200])
            yield example(batch, grid, mode, None)
        # Noise hides how the floats round. Halfway between two stripes, that decides the byte.
        stripes = image[:, :1].repeat(1, 19, 1)
        ties = noise(1, 13, 38, 2, low=-1, high=1)
        ties[..., 0] = torch.linspace(-1, 1, 38, dtype=torch.float32)
        for fill in None, [0.3, 7, 200]:
            yield example(stripes, ties, "bilinear", fill)
            yield example(stripes.mT, ties.flip(-1), "bilinear", fill)


def _is_too_small(shape: torch.Size) -> bool:
    """The kernel fills a vector, and each image has a cost that shows in a batch of tiny ones."""
    pixels = shape[-2:].numel()
    return pixels < 16 or (pixels < 80 and shape.numel() > 2048 and settings.thresholds)


def _is_level(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 255


def _grid(matrix: Any, input_size: list[int], height: int, width: int, summation: str) -> Tensor:
    grid = torch.empty((1, height, width, 2), dtype=torch.float32, device=_CPU)
    _core.warp_grid_like_torchvision(matrix, input_size, summation, grid)
    return grid


def _hooks() -> Iterator[type[Hook]]:
    for base, in_v1, in_v2 in (
        (_AffineGrid, "_gen_affine_grid", "_affine_grid"),
        (_PerspectiveGrid, "_perspective_grid", "_perspective_grid"),
        (_Warp, "_apply_grid_transform", "_apply_grid_transform"),
    ):
        for version, module, function in (("v1", V1, in_v1), ("v2", V2, f"_geometry.{in_v2}")):
            members = {"module": module, "function": function, "version": version}
            yield type(base.__name__, (base,), members)


HOOKS = tuple(_hooks())

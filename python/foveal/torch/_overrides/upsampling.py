"""The operators behind `interpolate`, and their gradients."""

import functools
import math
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
from foveal.torch._compare import compare_exactly
from foveal.torch._hook import DTYPE, noise, suggests_channels_last
from foveal.torch._overrides.override import CompositeOverride

# The name, filter and number of axes of each, and the elements of the input and the result
# together from which it is worth serving, forward and backward.
_OPERATORS = (
    ("upsample_nearest2d", "nearest", 2, 32768, 32768),
    ("upsample_nearest3d", "nearest", 3, 32768, 32768),
    ("_upsample_nearest_exact2d", "nearest-exact", 2, 32768, 32768),
    ("_upsample_nearest_exact3d", "nearest-exact", 3, 32768, 32768),
    ("upsample_bilinear2d", "linear", 2, 32768, 32768),
    ("upsample_trilinear3d", "linear", 3, 32768, 32768),
    ("upsample_bicubic2d", "cubic", 2, 32768, 32768),
    ("_upsample_bilinear2d_aa", "linear", 2, 32768, 32768),
    ("_upsample_bicubic2d_aa", "cubic", 2, 32768, 32768),
    ("_upsample_lanczos2d_aa", "lanczos", 2, 32768, 32768),
)

_DTYPES = (torch.float32, torch.float64, torch.uint8, torch.float16, torch.bfloat16)
_CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}


class _Upsampling(CompositeOverride):
    """Either pass takes a tensor, one or two sizes, `align_corners` if it blends, and scales."""

    filter: ClassVar[str]
    axes: ClassVar[int]
    min_elements: ClassVar[int]
    is_backward: ClassVar[bool]

    def __init__(self, original: Function, checked_original: Function | None = None) -> None:
        super().__init__(original, checked_original)
        self._blends = not self.filter.startswith("nearest")
        self._antialias = "_aa" in self.name
        self._accepted: dict[torch.dtype, bool] = {}

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, min_elements = self.original, self.min_elements
        # The backward pass has the input's size after the result's.
        last_size, first_axis = (1, 2) if self.is_backward else (0, 0)

        def upsample(tensor: Tensor, *options: Any) -> Any:
            shape = tensor.shape
            if len(shape) > 2 and settings.thresholds:
                pixels = math.prod(options[last_size][first_axis:])
                if tensor.numel() + shape[0] * shape[1] * pixels < min_elements:
                    decline(SMALL)
                    return original(tensor, *options)
            return entry(tensor, *options)

        return upsample

    def resample(
        self, tensor: Tensor, shape: Sequence[int], options: Sequence[Any]
    ) -> Tensor | Reason:
        if not tensor.dim() == len(shape) == self.axes + 2 or min(shape) < 1:
            return INVALID
        if not self._original_accepts(tensor.dtype):
            return DTYPE
        align_corners, *scales = options if self._blends else (False, *options)
        try:
            result = torch.empty(
                shape, dtype=tensor.dtype, device="cpu", memory_format=self.memory_format(tensor)
            )
        except RuntimeError:
            return INVALID  # It is too large.
        written = _core.upsample_like_torch(
            tensor, self.filter, self._antialias, align_corners, scales, self.is_backward, result
        )
        if written is None:
            return "a scale at which torch's own kernels disagree"
        return result if written else "non-finite or huge values"

    def memory_format(self, tensor: Tensor) -> torch.memory_format:
        is_last = suggests_channels_last(tensor.shape, tensor.stride())
        return self._format_for_channels_last if is_last else torch.contiguous_format

    @functools.cached_property
    def _format_for_channels_last(self) -> torch.memory_format:
        """Asks the original, since only some of the gradients keep it."""
        last = _CHANNELS_LAST[self.axes]
        pixels = noise(1, 2, *[2] * self.axes).contiguous(memory_format=last)
        result = self.original(*self.example_for(pixels, (3, 3, 3), False).arguments)
        return torch.contiguous_format if result.is_contiguous() else last

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        if ours.is_floating_point() and (self._blends or self.is_backward):
            return self.compare_rounded(ours, theirs, arguments)
        return compare_exactly(ours, theirs)

    def examples(self) -> Iterator[Example]:
        for dtype in filter(self._original_accepts, (torch.float32, torch.uint8)):
            tensor = noise(1, 3, *(3, 5, 250)[-self.axes :], high=255, dtype=dtype)
            yield self.example_for(tensor, (5, 2, 448), align_corners=False)
            last = tensor.contiguous(memory_format=_CHANNELS_LAST[self.axes])
            yield self.example_for(last, (2, 9, 112), align_corners=self.filter != "lanczos")

    def example_for(self, tensor: Tensor, size: Sequence[int], align_corners: bool) -> Example:
        """A call that gives a result of the last lengths of `size`."""
        size = size[-self.axes :]
        sizes = [tensor.shape[2:], [*tensor.shape[:2], *size]] if self.is_backward else [size]
        return example(tensor, *sizes, *[align_corners] * self._blends)

    def _original_accepts(self, dtype: torch.dtype) -> bool:
        """Asks the original, whose dtypes differ between operators and releases."""
        if dtype not in self._accepted:
            try:
                pixel = torch.zeros((1,) * (self.axes + 2), dtype=dtype, device="cpu")
                self.original(*self.example_for(pixel, (2, 2, 2), False).arguments)
                self._accepted[dtype] = dtype in _DTYPES
            except RuntimeError:
                self._accepted[dtype] = False
        return self._accepted[dtype]


class _Forward(_Upsampling):
    is_backward = False

    def serve(self, input: Tensor, size: Sequence[int], *options: Any) -> Tensor | Reason:
        return self.resample(input, [*input.shape[:2], *size], options)


class _Backward(_Upsampling):
    is_backward = True

    def serve(
        self, grad: Tensor, size: Sequence[int], input_shape: Sequence[int], *options: Any
    ) -> Tensor | Reason:
        if grad.shape != (*input_shape[:2], *size):
            return INVALID
        return self.resample(grad, input_shape, options)


def _hooks() -> Iterator[type[_Upsampling]]:
    for name, filter, axes, *thresholds in _OPERATORS:
        for base, suffix, least in zip(
            (_Forward, _Backward), ("", "_backward"), thresholds, strict=True
        ):
            members = {"filter": filter, "axes": axes, "min_elements": least}
            yield type(name + suffix, (base,), {"name": f"aten::{name}{suffix}", **members})


HOOKS = tuple(_hooks())

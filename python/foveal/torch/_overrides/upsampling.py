"""The operators behind `interpolate`, and their gradients."""

import functools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    AS_FAST,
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
from foveal._takeover.hook import originals_only
from foveal._torch_private import native_function
from foveal.torch._compare import compare_exactly
from foveal.torch._hook import DTYPE, FRESH_BYTES, noise, suggests_channels_last
from foveal.torch._overrides.override import CompositeOverride
from foveal.torch._overrides.upsampling_order import (
    ANY,
    IMAGE_CHANNELS,
    find_usual_order,
    order_for,
)

# The name, filter and number of axes of each, and the fewest elements of a result that is worth
# serving. With antialiasing the input's count too.
_OPERATORS = (
    ("upsample_nearest2d", "nearest", 2, 65536),
    ("upsample_nearest3d", "nearest", 3, 32768),
    ("_upsample_nearest_exact2d", "nearest-exact", 2, 65536),
    ("_upsample_nearest_exact3d", "nearest-exact", 3, 32768),
    ("upsample_bilinear2d", "linear", 2, 16384),
    ("upsample_trilinear3d", "linear", 3, 4096),
    ("upsample_bicubic2d", "cubic", 2, 4096),
    ("_upsample_bilinear2d_aa", "linear", 2, 16384),
    ("_upsample_bicubic2d_aa", "cubic", 2, 16384),
    ("_upsample_lanczos2d_aa", "lanczos", 2, 16384),
)
# The same for blending uint8 with up to four channels, for which torch has a vector kernel.
_MIN_BYTES = 131072
# With fewer rows or columns to share them, the tables of weights take most of our time.
MIN_LINES = 16
# The same for the input's rows, since with antialiasing each of its columns has weights.
MIN_INPUT_LINES = 4
# The most inputs for each output, without antialiasing.
_MAX_SHRINKAGE = {"nearest": 1, "nearest-exact": 1, "linear": 8, "cubic": 64}
# With fewer elements, the original does not hold the GIL for long enough to matter.
_LONG_CALL = 2**20
# In torch's order of summing, shorter rows cost us more to reach than torch.
MIN_WIDTH = 8
# Its bilinear kernel is so light that we need longer rows to shrink, and more lines of pixels.
_MIN_BILINEAR_WIDTH = 24
_MIN_BILINEAR_LINES = 40
# On small planes of many channels, that kernel has the channels in its lanes.
_MIN_BILINEAR_PLANE_WIDTH = 16
# `_MAX_SHRINKAGE` for an image with gaps in its rows, all of which we first copy.
_MAX_SPARSE_SHRINKAGE = {"linear": 3, "cubic": 16}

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
        self._is_bilinear = self.name == "aten::upsample_bilinear2d"
        self._original_accepts = functools.cache(self._ask_if_it_accepts)
        self._keeps_channels_last = functools.cache(self._ask_if_it_keeps_channels_last)

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, rank, min_elements = self.quick_original(), self.axes + 2, self.min_elements
        is_backward, antialias = self.is_backward, self._antialias
        blends_planes, is_too_thin = self._blends and rank == 4, self.is_too_thin

        def upsample(tensor: Tensor, *options: Any) -> Any:
            shape, size = tensor.shape, options[0]
            if not len(shape) == len(size) + 2 == rank or not settings.thresholds:
                return entry(tensor, *options)
            if is_backward:  # Its second size is the input's.
                inputs, outputs = math.prod(options[1]), tensor.numel()
            else:
                inputs, outputs = tensor.numel(), shape[0] * shape[1] * math.prod(size)
            if outputs + antialias * inputs < min_elements:
                decline(SMALL)
            elif (
                max(inputs, outputs) < MIN_LINES * max(size)
                or size[-1] == 1
                or (blends_planes and is_too_thin(tensor, shape, options, inputs, outputs))
                or (antialias and inputs == outputs and not is_backward and [*shape[2:]] == size)
                or self._is_as_fast(tensor, shape[1], inputs, outputs)
            ):
                decline(AS_FAST)
                if is_backward and inputs > _LONG_CALL:
                    return self.fall_back(tensor, *options)
            else:
                return entry(tensor, *options)
            return original(tensor, *options)

        return upsample

    def quick_original(self) -> Function:
        """For the calls that are screened out."""
        return self.original

    def _is_as_fast(self, tensor: Tensor, channels: int, inputs: int, outputs: int) -> bool:
        if self._blends and tensor.dtype is torch.uint8:
            return channels <= 4 and inputs + outputs < _MIN_BYTES
        if self._antialias:
            return False
        # torch visits only the pixels that are used.
        if inputs > outputs * _MAX_SHRINKAGE[self.filter]:
            return not (channels == 3 and self._repacks(tensor))
        # On channels last, its simpler filters have the channels in the lanes, as ours do.
        if self.filter == "cubic" or channels < 4 or tensor.stride(1) != 1:
            return False
        if self._blends and self.is_backward and outputs >= max(4 * inputs, _MIN_BYTES):
            return False
        return bool((inputs if self.is_backward else outputs) * tensor.itemsize < FRESH_BYTES)

    def is_too_thin(
        self, tensor: Tensor, shape: Sequence[int], options: Any, inputs: int, outputs: int
    ) -> bool:
        """Whether the rows of a 2-D call that blends give us too little work to gain on."""
        raise NotImplementedError

    def _repacks(self, image: Tensor) -> bool:
        """Whether torch would first copy all of an RGB image's planes to channels last."""
        is_planar = image.dtype is torch.float32 and image.stride(-1) == 1
        return self._is_bilinear and is_planar and torch.get_num_threads() == 1

    def resample(
        self,
        tensor: Tensor,
        shape: Sequence[int],
        options: Sequence[Any],
        order: str = ANY,
        memory_format: torch.memory_format | None = None,
    ) -> Tensor | Reason:
        if not tensor.dim() == len(shape) == self.axes + 2 or min(shape) < 1:
            return INVALID
        if not self._original_accepts(tensor.dtype):
            return DTYPE
        align_corners, *scales = options if self._blends else (False, *options)
        if memory_format is None:
            memory_format = self.memory_format(tensor, tensor.dtype)
        try:
            result = torch.empty(
                shape, dtype=tensor.dtype, device="cpu", memory_format=memory_format
            )
        except RuntimeError:
            return INVALID  # It is too large.
        written = _core.upsample_like_torch(
            tensor,
            self.filter,
            self._antialias,
            align_corners,
            scales,
            self.is_backward,
            order,
            result,
        )
        if written is None:
            return "a scale at which torch's own kernels disagree"
        return result if written else "non-finite or huge values"

    def memory_format(self, tensor: Tensor, dtype: torch.dtype) -> torch.memory_format:
        shape, strides = tensor.shape, tensor.stride()
        if suggests_channels_last(shape, strides):
            is_last = self._keeps_channels_last(dtype, False)
        elif shape[0] == 1 and suggests_channels_last(shape, (sys.maxsize, *strides[1:])):
            is_last = self._keeps_channels_last(dtype, True)
        else:
            is_last = False
        return _CHANNELS_LAST[self.axes] if is_last else torch.contiguous_format

    def _ask_if_it_keeps_channels_last(self, dtype: torch.dtype, is_unsqueezed: bool) -> bool:
        """That differs between operators and releases, for `image[None]` above all."""
        pixels = torch.zeros((1, *[2] * self.axes, 3), dtype=dtype, device="cpu").movedim(-1, 1)
        call = self.example_for(pixels[0][None] if is_unsqueezed else pixels, (3, 3, 3), False)
        return not self.original(*call.arguments).is_contiguous()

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

    def _ask_if_it_accepts(self, dtype: torch.dtype) -> bool:
        """The original's dtypes differ between operators and releases."""
        try:
            pixel = torch.zeros((1,) * (self.axes + 2), dtype=dtype, device="cpu")
            self.original(*self.example_for(pixel, (2, 2, 2), False).arguments)
        except RuntimeError:
            return False
        return dtype in _DTYPES


class _Forward(_Upsampling):
    is_backward = False

    def __init__(self, original: Function, checked_original: Function | None = None) -> None:
        super().__init__(original, checked_original)
        self._usual_order = functools.cache(self._find_usual_order)

    def quick_original(self) -> Function:
        """The form with `out` is not overridden. It is quicker to call, and lets the GIL go."""
        function = native_function(self.name)
        return lambda input, *options: function(input, *options, out=input.new_empty(0))

    def is_too_thin(
        self, tensor: Tensor, shape: Sequence[int], options: Any, inputs: int, outputs: int
    ) -> bool:
        channels, width = shape[1], options[0][1]
        if tensor.dtype is not torch.float32:
            return False
        if channels > IMAGE_CHANNELS:
            return bool(self._is_bilinear and width < _MIN_BILINEAR_PLANE_WIDTH)
        if min(shape[3], width) < MIN_WIDTH:
            return True
        if self._antialias:
            return max(inputs, outputs) < MIN_INPUT_LINES * shape[3]
        if self._is_bilinear and width < _MIN_BILINEAR_WIDTH and inputs > outputs:
            return not (channels == 3 and self._repacks(tensor))
        _, channel_step, _, pixel_step = tensor.stride()
        if pixel_step == 1:
            return False
        if self._is_bilinear and outputs < _MIN_BILINEAR_LINES * width:
            return True
        has_gaps = channel_step != 1 or pixel_step != channels
        return has_gaps and inputs > outputs * _MAX_SPARSE_SHRINKAGE[self.filter]

    def serve(self, input: Tensor, size: Sequence[int], *options: Any) -> Tensor | Reason:
        order = self._order(input, size) if input.dtype is torch.float32 else ANY
        return self.resample(input, [*input.shape[:2], *size], options, order)

    def by_way_of_floats(self, input: Tensor, size: Sequence[int]) -> Tensor | Reason:
        """Of uint8, what converting to float32, this operator and rounding would give."""
        floats = torch.empty_like(input)  # It has the strides that those would have.
        order = self._order(floats, size)
        if self._blends and order == ANY:
            return "floats that torch sums in another order"
        memory_format = torch.contiguous_format
        if input.shape[1] > 1:
            memory_format = self.memory_format(floats, torch.float32)
        shape, options = [*input.shape[:2], *size], [False] * self._blends
        return self.resample(input, shape, options, order, memory_format)

    def _order(self, input: Tensor, size: Sequence[int]) -> str:
        if not self._blends or self.axes != 2:
            return ANY
        return order_for(input, size, self._is_bilinear, self._usual_order)

    def _find_usual_order(self, is_serial: bool) -> str:
        with self.isolated():
            return find_usual_order(self._is_bilinear, self._gives_torchs_bits)

    def _gives_torchs_bits(self, image: Tensor, size: Sequence[int], order: str) -> bool:
        ours = self.resample(image, [*image.shape[:2], *size], [False], order)
        return not isinstance(ours, str) and torch.equal(ours, self.original(image, size, False))


class _Backward(_Upsampling):
    is_backward = True

    def is_too_thin(
        self, tensor: Tensor, shape: Sequence[int], options: Any, inputs: int, outputs: int
    ) -> bool:
        if len(options[1]) != len(shape):
            return False
        width, input_width = shape[3], options[1][3]
        if self._antialias:
            return width < MIN_WIDTH // 2
        # torch has a quicker path for rows that keep their length.
        is_narrow = min(width, input_width) < _MIN_BILINEAR_PLANE_WIDTH
        return bool(width == input_width or (is_narrow and inputs > 3 * outputs))

    def serve(
        self, grad: Tensor, size: Sequence[int], input_shape: Sequence[int], *options: Any
    ) -> Tensor | Reason:
        if grad.shape != (*input_shape[:2], *size):
            return INVALID
        return self.resample(grad, input_shape, options)


def _hooks() -> Iterator[type[_Upsampling]]:
    for name, filter, axes, least in _OPERATORS:
        for base, suffix in (_Forward, ""), (_Backward, "_backward"):
            members = {"filter": filter, "axes": axes, "min_elements": least}
            yield type(name + suffix, (base,), {"name": f"aten::{name}{suffix}", **members})


HOOKS = tuple(_hooks())


def forward_pass(name: str) -> _Forward:
    """An operator's hook, unattached, for a hook on a function that calls the operator."""
    [kind] = (k for k in HOOKS if issubclass(k, _Forward) and k.name == f"aten::{name}")

    def original(*arguments: Any) -> Any:
        with originals_only():
            return kind.operator()(*arguments)

    return kind(original)

"""v1's `resize` of uint8 tensors, without its copies of the whole image in floats."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    AS_FAST,
    INVALID,
    SMALL,
    Decline,
    Example,
    Function,
    Reason,
    example,
    settings,
)
from foveal._torch_private import has_function_mode, is_observed
from foveal.torch._overrides.upsampling import MIN_INPUT_LINES, MIN_LINES, MIN_WIDTH, forward_pass
from foveal.torch._overrides.upsampling_order import IMAGE_CHANNELS
from foveal.torch._transforms.tensor_hook import V1, TensorTransform, example_images

# Of the image and the result together.
_MIN_ELEMENTS = 16384
# By mode and antialiasing.
_OPERATORS = {
    ("nearest", False): "upsample_nearest2d",
    ("nearest", True): "upsample_nearest2d",
    ("nearest-exact", False): "_upsample_nearest_exact2d",
    ("nearest-exact", True): "_upsample_nearest_exact2d",
    ("bilinear", False): "upsample_bilinear2d",
    ("bilinear", True): "_upsample_bilinear2d_aa",
    ("bicubic", False): "upsample_bicubic2d",
    ("bicubic", True): "_upsample_bicubic2d_aa",
}


class Resize(TensorTransform):
    name = "torchvision.transforms.resize"
    module = V1
    function = "resize"
    dtypes = (torch.uint8,)
    uses_default_dtype = False

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._forward_pass = functools.cache(forward_pass)

    def screen(self, entry: Function, decline: Decline) -> Function:
        """Floats are not counted here, since the operators serve them as well as we could."""
        original, screened, uint8 = self.original, super().screen(entry, decline), torch.uint8

        def resize(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode() or not arguments:
                return original(*arguments, **keywords)
            image = arguments[0]
            if type(image) is Tensor and image.dtype is uint8 and not image.is_nested:
                size = arguments[1] if len(arguments) > 1 else keywords.get("size")
                reason = _objection(image.shape, size)
                if reason is None:
                    return screened(*arguments, **keywords)
                decline(reason)
            return original(*arguments, **keywords)

        return resize

    def serve(
        self, image: Tensor, /, size: Any, interpolation: Any = "bilinear", antialias: Any = True
    ) -> Tensor | Reason:
        name = _OPERATORS.get((interpolation, antialias or False))
        if name is None or type(antialias) not in (bool, type(None)):
            return INVALID
        if settings.verify and name == "upsample_bilinear2d" and _is_compared_on_fewer_threads():
            return "verification on one thread, where torch sums in another order"
        batch = image if image.dim() == 4 else image[None]
        result = self._forward_pass(name).by_way_of_floats(batch, size)
        # In place, since the original's result is not a view.
        return result if isinstance(result, str) or batch is image else result.squeeze_(0)

    def examples(self) -> Iterator[Example]:
        planes, pixels = example_images(torch.uint8)
        for mode, antialias in _OPERATORS:
            yield example(planes, [9, 50], mode, antialias)
            yield example(pixels if antialias else pixels[0], [38, 16], mode, antialias)


def _is_compared_on_fewer_threads() -> bool:
    return torch.get_num_threads() > 1 and not _core.may_start_torch_threads()


def _objection(shape: torch.Size, size: Any) -> Reason | None:
    if len(shape) not in (3, 4) or type(size) not in (list, tuple) or len(size) != 2:
        return INVALID
    height, width = size
    if not type(height) is type(width) is int:
        return INVALID
    inputs = shape.numel()
    outputs = inputs and inputs // (shape[-2] * shape[-1]) * height * width
    if settings.thresholds:
        if inputs + outputs < _MIN_ELEMENTS:
            return SMALL
        least = max(MIN_LINES * height, MIN_LINES * width, MIN_INPUT_LINES * shape[-1])
        if min(shape[-1], width) < MIN_WIDTH or max(inputs, outputs) < least:
            return AS_FAST
    # The strides of an axis of one pixel would depend on each of the original's steps.
    if shape[-3] > IMAGE_CHANNELS or height < 2 or width < 2 or shape[-2:] == (height, width):
        return AS_FAST
    return None

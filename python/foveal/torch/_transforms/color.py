"""The colour adjustments of tensors."""

import inspect
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import AS_FAST, INVALID, Example, Function, Reason, example
from foveal.torch._transforms.tensor_hook import STRIDES, V1, V2, TensorTransform, example_images

# Within it, every blend of uint8 is in the range of int32.
_MAX_FACTOR = 1e6


class ColorTransform(TensorTransform):
    version: ClassVar[str]
    # Otherwise the original returns one channel as it is.
    changes_gray: ClassVar[bool] = True

    def objection(self, image: Tensor) -> Reason | None:
        """The original's strides and sums follow the order of the axes, of which we know two."""
        shape = image.shape
        channels = shape[-3] if len(shape) >= 3 else 0
        if channels != 3 and not (channels == 1 and self.changes_gray):
            return AS_FAST if channels == 1 else INVALID
        if image.is_contiguous():
            return None
        *batch, channel, row, pixel = image.stride()
        if row < pixel:
            return STRIDES
        if 1 in shape[:-3] and not self.serves_lone_batch(image):
            return STRIDES
        order = (
            [*batch, channel, row, pixel, 0] if channel > row else [*batch, row, pixel, channel, 0]
        )
        is_usual = all(map(int.__gt__, order, order[1:]))
        return None if is_usual or image.movedim(-3, -1).is_contiguous() else STRIDES

    def serves_lone_batch(self, image: Tensor) -> bool:
        """Whether we know the stride of a batch of one, which decides the memory format of later
        results. AugMix makes such batches."""
        return self.version == "v2" or image.dim() == 4

    def new_result(self, image: Tensor) -> Tensor:
        """v2 works in place on a copy, where v1 makes a tensor at each step."""
        return torch.empty_like(image) if self.version == "v2" else elementwise_result(image)


class _Adjustment(ColorTransform):
    """Takes an image and one number."""

    # The kernel's name for it.
    adjustment: ClassVar[str]
    limits: ClassVar[tuple[float, float]] = (0, _MAX_FACTOR)
    example_factors: ClassVar[tuple[float, float]] = (0.61, 1.37)

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        _, self._parameter = inspect.signature(original).parameters

    def serve(self, image: Tensor, /, *arguments: Any, **keywords: Any) -> Tensor | Reason:
        if len(arguments) + len(keywords) != 1:
            return INVALID
        factor = arguments[0] if arguments else keywords.get(self._parameter)
        if not isinstance(factor, float | int) or not self.limits[0] <= factor <= self.limits[1]:
            return INVALID
        return self.adjust(image, factor)

    def adjust(self, image: Tensor, factor: float) -> Tensor | Reason:
        return self.run(image, factor, self.new_result(image))

    def run(
        self, image: Tensor, factor: float, result: Tensor, levels: Tensor | None = None
    ) -> Tensor | Reason:
        if _core.adjust_like_torchvision(
            image, self.adjustment, factor, levels, self.version, result
        ):
            return result
        return "values that are not finite" if self.adjustment == "hue" else STRIDES

    def examples(self) -> Iterator[Example]:
        for dtype in self.dtypes:
            yield from map(example, example_images(dtype), self.example_factors)


class _Brightness(_Adjustment):
    function, adjustment = "adjust_brightness", "blend"
    min_elements = 8192

    def adjust(self, image: Tensor, factor: float) -> Tensor | Reason:
        if self.version == "v2" and isinstance(factor, int):
            return "an integer factor, with which the original's bytes wrap around"
        return super().adjust(image, factor)


class _Contrast(_Adjustment):
    function, adjustment = "adjust_contrast", "blend"

    def adjust(self, image: Tensor, factor: float) -> Tensor | Reason:
        gray = _gray(image, torch.float32, self.version) if image.shape[-3] == 3 else image.float()
        # The mean's last bits depend on the order of torch's sum.
        levels = gray.mean((-3, -2, -1), keepdim=True)
        return self.run(image, factor, self.new_result(image), levels)


class _Saturation(_Adjustment):
    function, adjustment = "adjust_saturation", "saturation"
    changes_gray = False


class _Hue(_Adjustment):
    function, adjustment = "adjust_hue", "hue"
    limits = (-0.5, 0.5)
    changes_gray = False
    example_factors = (-0.37, 0.11)
    multiplies_matrices = True

    def adjust(self, image: Tensor, factor: float) -> Tensor | Reason:
        if self.version == "v2":
            return self.run(image, factor, image.new_empty(image.shape))
        if 1 in image.shape[:-3]:
            return STRIDES
        # The original ends with an einsum, which leaves the channels last.
        pixels = image.new_empty(image.movedim(-3, -1).shape)
        return self.run(image, factor, pixels.movedim(-1, -3))


class _Sharpness(_Adjustment):
    function, adjustment = "adjust_sharpness", "sharpness"
    multiplies_matrices = convolves = True

    def adjust(self, image: Tensor, factor: float) -> Tensor | Reason:
        if image.dim() > 4:
            return "several batch axes"
        return super().adjust(image, factor) if min(image.shape[-2:]) > 2 else AS_FAST


class _Grayscale(ColorTransform):
    function = "rgb_to_grayscale"
    min_elements = 8192
    changes_gray = False

    def serves_lone_batch(self, image: Tensor) -> bool:
        return False

    def serve(self, image: Tensor, /, num_output_channels: int = 1) -> Tensor | Reason:
        if num_output_channels not in (1, 3):
            return INVALID
        gray = _gray(image, image.dtype, self.version)
        return gray.expand(image.shape) if num_output_channels == 3 else gray

    def examples(self) -> Iterator[Example]:
        for dtype in self.dtypes:
            yield from map(example, example_images(dtype), (1, 3))


def _gray(image: Tensor, dtype: torch.dtype, version: str) -> Tensor:
    *batch, _, height, width = image.shape
    gray = image.new_empty((*batch, 1, height, width), dtype=dtype)
    _core.adjust_like_torchvision(image, "grayscale", 0, None, version, gray)
    return gray


def elementwise_result(image: Tensor) -> Tensor:
    """As torch's operators make it: like the input, but with usual strides for axes of one."""
    result = torch.empty_like(image)
    if 1 in image.shape:
        for layout in torch.contiguous_format, torch.channels_last:
            if result.is_contiguous(memory_format=layout):
                return torch.empty_like(image, memory_format=layout)
    return result


def in_both_versions(*bases: type[ColorTransform]) -> Iterator[type[TensorTransform]]:
    for base in bases:
        for version, module, suffix in (("v1", V1, ""), ("v2", V2, "_image")):
            members = {
                "name": f"torchvision.transforms.{base.function}",
                "module": module,
                "function": base.function + suffix,
                "version": version,
            }
            yield type(base.__name__, (base,), members)


HOOKS = tuple(in_both_versions(_Brightness, _Contrast, _Saturation, _Hue, _Sharpness, _Grayscale))

"""`normalize` and the conversions between uint8 and float32, with which most pipelines end."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import AS_FAST, Decline, Example, Function, Reason, example
from foveal.torch._hook import DTYPE
from foveal.torch._transforms.tensor_hook import STRIDES, V2, TensorTransform, example_images


class Normalize(TensorTransform):
    name = "torchvision.transforms.normalize"
    module = "torchvision.transforms.functional"
    function = "normalize"
    dtypes = (torch.float32,)
    uses_default_dtype = False

    def serve(
        self, image: Tensor, /, mean: Any, std: Any, inplace: bool = False
    ) -> Tensor | Reason:
        if type(mean) not in _SEQUENCES or type(std) not in _SEQUENCES:
            mean, std = _numbers(mean), _numbers(std)
        if inplace and image.is_inference() and not torch.is_inference_mode_enabled():
            return "an inference tensor"
        result = image if inplace else torch.empty_like(image)
        if not _core.normalize_like_torchvision(image, mean, std, result):
            return STRIDES
        if inplace:
            torch.autograd.graph.increment_version(image)
        return result

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        image, mean, std, inplace = super().save(arguments, keywords).arguments
        return example(image.clone() if inplace else image, mean, std, inplace)

    def examples(self) -> Iterator[Example]:
        for image, inplace in zip(example_images(torch.float32), (False, True), strict=True):
            yield example(image, (0.485, 0.456, 0.406), [0.229, 0.224, 0.225], inplace)


class NormalizeV2(Normalize):
    module = V2
    function = "normalize_image"


class _Conversion(TensorTransform):
    name = "torchvision.transforms.convert_image_dtype"
    min_elements = 4096

    def convert(self, image: Tensor, dtype: torch.dtype, rescaling: str) -> Tensor | Reason:
        if image.dtype is dtype:
            return AS_FAST
        if dtype not in self.dtypes:
            return DTYPE
        result = torch.empty_like(image, dtype=dtype)
        if _core.convert_like_torchvision(image, rescaling, result):
            return result
        return STRIDES if dtype is torch.float32 else f"{STRIDES}, or values beyond 0 to 1"


class ConvertImageDtype(_Conversion):
    module = "torchvision.transforms.functional"
    function = "convert_image_dtype"

    def serve(self, image: Tensor, /, dtype: torch.dtype = torch.float32) -> Tensor | Reason:
        return self.convert(image, dtype, "quotient")

    def examples(self) -> Iterator[Example]:
        for source, target in (self.dtypes, self.dtypes[::-1]):
            yield from (example(image, target) for image in example_images(source))


class ToDtype(_Conversion):
    module = V2
    function = "to_dtype_image"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, screened = self.original, super().screen(entry, decline)

        def to_dtype(image: Any, dtype: Any = torch.float32, scale: Any = False) -> Any:
            if scale is True and isinstance(image, Tensor) and image.dtype is not dtype:
                return screened(image, dtype, scale)
            return original(image, dtype, scale)  # It is one cast, or nothing.

        return to_dtype

    def serve(self, image: Tensor, dtype: torch.dtype, scale: bool) -> Tensor | Reason:
        return self.convert(image, dtype, "product")

    def examples(self) -> Iterator[Example]:
        for source, target in (self.dtypes, self.dtypes[::-1]):
            yield from (example(image, target, True) for image in example_images(source))


_SEQUENCES = (list, tuple)


def _numbers(statistic: Any) -> Any:
    """A mean or a standard deviation as a list, if it has at most one value for each channel."""
    kind = type(statistic)
    if kind is float or kind is int:
        return [statistic]
    if kind is np.ndarray or (kind is Tensor and statistic.is_cpu and not statistic.requires_grad):
        if statistic.ndim == 1:
            return statistic.tolist()
        if statistic.shape[1:] == (1, 1) or not statistic.ndim:
            return statistic.reshape(-1).tolist()
    return statistic

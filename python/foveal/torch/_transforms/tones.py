"""The steps of RandAugment and its kin that give each tone of a tensor's channel another."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import INVALID, SMALL, Example, Reason, example, settings
from foveal.torch._transforms.color import ColorTransform, elementwise_result, in_both_versions
from foveal.torch._transforms.tensor_hook import STRIDES, example_images


class _Toning(ColorTransform):
    # The kernel's name for it.
    toning: ClassVar[str]
    # Each plane has a cost of its own, which shows in a batch of tiny images.
    min_plane: ClassVar[int] = 1

    def objection(self, image: Tensor) -> Reason | None:
        if reason := super().objection(image):
            return reason
        channels, height, width = image.shape[-3:]
        if height == 1 or width == 1 or (channels == 1 and image.stride(-1) != 1):
            return STRIDES
        return SMALL if height * width < self.min_plane and settings.thresholds else None

    def serves_lone_batch(self, image: Tensor) -> bool:
        return len(image.shape) == 4

    def run(self, image: Tensor, result: Tensor, threshold: float = 0) -> Tensor | Reason:
        is_done = _core.tone_like_torchvision(image, self.toning, threshold, self.version, result)
        return result if is_done else STRIDES

    def examples(self) -> Iterator[Example]:
        for dtype in self.dtypes:
            for image in example_images(dtype):
                # Noise has the whole range already.
                yield example(image * 0.83 + 0.1 if dtype.is_floating_point else image // 3 + 41)


class _Autocontrast(_Toning):
    function = toning = "autocontrast"
    min_plane = 768

    def serve(self, image: Tensor, /) -> Tensor | Reason:
        if self.version == "v1" or image.dtype is torch.uint8:
            return self.run(image, self.new_result(image))
        # Here the original's strides are those of an operator that broadcasts.
        result = elementwise_result(image)
        if 1 in image.shape and result.stride() != image.stride():
            return STRIDES
        return self.run(image, result)


class _Equalize(_Toning):
    function = toning = "equalize"

    def serve(self, image: Tensor, /) -> Tensor | Reason:
        if self.version == "v1" and (image.dim() > 4 or image.dtype is not torch.uint8):
            return INVALID
        if image.shape[-2] * image.shape[-1] >= 2**31:
            return "more pixels than the original can count"
        if image.dtype is torch.uint8:
            return self.run(image, image.new_empty(image.shape))
        if image.shape[-1] < 16:  # The conversion declines a crop's short rows.
            image = image.contiguous()
        levels = torch.empty_like(image, dtype=torch.uint8)
        if not _core.convert_like_torchvision(image, "product", levels):
            return f"{STRIDES}, or values beyond 0 to 1"
        equalized = self.run(levels, levels.new_empty(image.shape))
        if isinstance(equalized, str):
            return equalized
        result = image.new_empty(image.shape)
        return result if _core.convert_like_torchvision(equalized, "product", result) else STRIDES


class _Solarize(_Toning):
    function = toning = "solarize"
    min_elements, min_plane = 3072, 64

    def serve(self, image: Tensor, /, threshold: Any) -> Tensor | Reason:
        white = 255 if image.dtype is torch.uint8 else 1
        if isinstance(threshold, np.integer | np.float32):
            threshold = threshold.item()
        if not isinstance(threshold, float | int) or not 0 <= threshold <= white:
            return INVALID
        return self.run(image, elementwise_result(image), threshold)

    def examples(self) -> Iterator[Example]:
        for dtype, thresholds in (torch.uint8, (77, 178.000001)), (torch.float32, (0.3, 0.71)):
            yield from map(example, example_images(dtype), thresholds)


HOOKS = tuple(in_both_versions(_Autocontrast, _Equalize, _Solarize))

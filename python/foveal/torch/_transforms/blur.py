"""`gaussian_blur` of tensors, as two passes in the place of a 2-D convolution."""

import functools
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import INVALID, Example, Reason, example
from foveal._takeover.hook import originals_only
from foveal.torch._hook import LARGEST_SAMPLE, suggests_channels_last
from foveal.torch._transforms.tensor_hook import V1, V2, TensorTransform, example_images

# The weights of three taps are then nearly 1/4, 1/2 and 1/4, so many sums are nearly ties.
_TIED_SIGMA = 0.8493218

_OTHER_ORDER = "a convolution that rounds in another order"


class GaussianBlur(TensorTransform):
    name = "torchvision.transforms.gaussian_blur"
    module = V1
    function = "gaussian_blur"
    min_elements = 2048
    multiplies_matrices = convolves = True
    # The module that has `_get_gaussian_kernel2d`.
    kernels: ClassVar[str] = V1

    def objection(self, image: Tensor) -> Reason | None:
        if image.dim() not in (3, 4):
            return "several batch axes" if image.dim() > 4 else INVALID
        # One channel is no depthwise convolution.
        return _OTHER_ORDER if image.dtype is torch.uint8 and image.shape[-3] == 1 else None

    def serve(self, image: Tensor, /, kernel_size: Any, sigma: Any) -> Tensor | Reason:
        if not (_is_pair(kernel_size, int) and _is_pair(sigma, (int, float)) and min(sigma) > 1e-6):
            return INVALID
        if kernel_size[0] // 2 >= image.shape[-1] or kernel_size[1] // 2 >= image.shape[-2]:
            return INVALID
        if image.dtype is torch.uint8:
            if not (torch.backends.mkldnn.enabled and self._rounds_alike):
                return _OTHER_ORDER
        elif not _core.is_bounded(image, LARGEST_SAMPLE):
            return "non-finite or huge values"
        return self._blur(image, kernel_size, sigma)

    def _blur(self, image: Tensor, kernel_size: Any, sigma: Any) -> Tensor:
        batch = image if image.dim() == 4 else image[None]
        floats = batch.float()
        is_last = batch.shape[1] > 1 and suggests_channels_last(floats.shape, floats.stride())
        memory_format = torch.channels_last if is_last else torch.contiguous_format
        exact = torch.empty_like(batch, dtype=torch.float32, memory_format=memory_format)
        _core.gaussian_blur(floats, [sigma[::-1]], kernel_size[::-1], "channels_first", None, exact)
        if image.dtype is torch.float32:
            return exact if batch is image else exact[0]
        batch = batch.contiguous(memory_format=memory_format)
        make_kernel = sys.modules[self.kernels]._get_gaussian_kernel2d
        kernel = make_kernel(kernel_size, sigma, dtype=torch.float32, device=image.device)
        result = torch.empty_like(exact, dtype=torch.uint8)
        source, blurred, target = (
            part.permute(0, 2, 3, 1) if is_last else part.flatten(0, 1)[..., None]
            for part in (batch, exact, result)
        )
        _core.round_blur_like_torchvision(source, blurred, kernel, target)
        return result if image.dim() == 4 else result[0]

    @functools.cached_property
    def _rounds_alike(self) -> bool:
        """Whether this machine's convolution adds in the order that we break ties by."""
        options = [3, 3], [_TIED_SIGMA] * 2
        with originals_only():
            return all(
                torch.equal(self._blur(image, *options), self.original(image, *options))
                for image in example_images(torch.uint8)
            )

    def examples(self) -> Iterator[Example]:
        for dtype in self.dtypes:
            yield from (example(image, [5, 3], [1.7, 0.6]) for image in example_images(dtype))


class GaussianBlurV2(GaussianBlur):
    module = V2
    function = "gaussian_blur_image"
    kernels = f"{V2}._misc"

    def serve(self, image: Tensor, /, kernel_size: Any, sigma: Any = None) -> Tensor | Reason:
        if type(kernel_size) is int:
            kernel_size = [kernel_size] * 2
        if sigma is None:
            sigma = [size * 0.15 + 0.35 for size in kernel_size]
        elif isinstance(sigma, int | float):
            sigma = [sigma] * 2
        elif isinstance(sigma, list | tuple) and len(sigma) == 1:
            sigma = sigma * 2
        return super().serve(image, kernel_size, sigma)


def _is_pair(values: Any, kind: type | tuple[type, ...]) -> bool:
    is_sequence = isinstance(values, list | tuple)
    return (
        is_sequence
        and len(values) == 2
        and all(isinstance(value, kind) and not isinstance(value, bool) for value in values)
    )

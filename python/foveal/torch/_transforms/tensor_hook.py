"""What the hooks on transforms of tensors have in common."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal._takeover import SMALL, Comparison, Decline, Function, Reason, settings
from foveal._torch_private import has_function_mode, is_observed
from foveal.torch._hook import DTYPE, TensorFunctionHook, noise

V1 = "torchvision.transforms._functional_tensor"
# Its kernels get plain tensors: a wrapper strips the class of a `tv_tensors.Image` and restores it.
V2 = "torchvision.transforms.v2.functional"

STRIDES = "unusual strides"


class TensorTransform(TensorFunctionHook):
    """On a function whose first argument is the image. `serve` gets only plain CPU tensors."""

    dtypes: ClassVar[tuple[torch.dtype, ...]] = (torch.uint8, torch.float32)
    min_elements: ClassVar[int] = 1
    # Whether its floats are sums, whose order depends on the kernel that torch picks.
    convolves: ClassVar[bool] = False
    # As a product of integers and one of Python's floats does.
    uses_default_dtype = True

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, dtypes, min_elements = self.original, self.dtypes, self.min_elements
        objection = self.objection

        def transform(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode() or not arguments:
                return original(*arguments, **keywords)
            image = arguments[0]
            if type(image) is not Tensor or image.layout is not torch.strided or image.is_nested:
                decline("not a plain tensor")
            elif not image.is_cpu:
                decline("not on the CPU")
            elif image.dtype not in dtypes:
                decline(DTYPE)
            elif image.requires_grad:
                decline("a tensor that requires grad")
            elif image.numel() < (min_elements if settings.thresholds else 1):
                decline(SMALL)
            elif reason := objection(image):
                decline(reason)
            else:
                return entry(*arguments, **keywords)
            return original(*arguments, **keywords)

        return transform

    def objection(self, image: Tensor) -> Reason | None:
        """What the shape and strides rule out. Such calls are often too short to enter `serve`."""
        return None

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        if self.convolves and ours.is_floating_point():
            return self.compare_rounded(ours, theirs, arguments)
        return super().compare(ours, theirs, arguments)


def example_images(dtype: torch.dtype, channels: int = 3) -> tuple[Tensor, Tensor]:
    """An image of planes, and a batch of pixels."""
    high = 1 if dtype.is_floating_point else 256
    pixels = noise(2, 19, 37, channels, high=high, dtype=dtype)
    return noise(channels, 19, 37, high=high, dtype=dtype), pixels.permute(0, 3, 1, 2)

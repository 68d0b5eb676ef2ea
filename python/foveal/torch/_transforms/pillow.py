"""To a tensor and back, in v1 and v2. A deferred Pillow image is decoded straight into it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from foveal import _core
from foveal._pillow.export import recipe_to_export
from foveal._pillow.hook import ImageHook, compare_results, noise
from foveal._pillow.recipe import BANDS
from foveal._pillow.render import render
from foveal._takeover import (
    AS_FAST,
    SMALL,
    Comparison,
    Decline,
    Example,
    Function,
    Reason,
    example,
    settings,
)
from foveal._torch_private import has_function_mode, is_observed
from foveal.torch._hook import DEFAULT_DTYPE, NON_FINITE, TensorHook
from foveal.torch._transforms.tensor_hook import TensorTransform, example_images

_MIN_ARRAY_SAMPLES = 2**14


class _Conversion(TensorHook, ImageHook):
    module = "torchvision.transforms.functional"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def convert(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode() or len(arguments) != 1 or keywords:
                return original(*arguments, **keywords)
            (image,) = arguments
            if type(image) is np.ndarray:
                if reason := self.array_objection(image):
                    decline(reason)
                    return original(image)
                return entry(image)
            if not isinstance(image, Image.Image) or image.mode not in BANDS:
                decline("not an RGB or L image")
                return original(image)
            if min(image.size) <= 1:  # Its strides follow other rules.
                decline(SMALL)
                return original(image)
            image.load()
            return entry(image)

        return convert

    def array_objection(self, array: np.ndarray) -> Reason | None:
        return "not an RGB or L image"

    def examples(self) -> Iterator[Example]:
        for mode in BANDS:
            yield example(noise(mode, 67, 21))


class ToTensor(_Conversion):
    name = "torchvision.transforms.to_tensor"
    function = "to_tensor"

    def obstacle(self) -> Reason | None:
        is_float32 = torch.get_default_dtype() is torch.float32
        return None if is_float32 else DEFAULT_DTYPE

    def array_objection(self, array: np.ndarray) -> Reason | None:
        if array.size < _MIN_ARRAY_SAMPLES and settings.thresholds:
            return SMALL
        if array.dtype != np.uint8 or array.shape[2:] != (3,) or min(array.shape) <= 1:
            return "an array that is not RGB of uint8"
        # The original warns of the first, and refuses negative strides.
        if not array.flags.writeable or array.strides[0] <= 0 or array.strides[1:] != (3, 1):
            return "an array that is read-only, or has unusual strides"
        return None

    def examples(self) -> Iterator[Example]:
        yield from super().examples()
        yield example(np.arange(7 * 37 * 3).astype(np.uint8).reshape(7, 37, 3))

    def serve(self, image: Image.Image | np.ndarray) -> Tensor | Reason:
        if isinstance(image, np.ndarray):
            result = torch.empty(3, *image.shape[:2], device="cpu")
            _core.normalize(
                image[None], 0, 1, "float32", "channels_last", "channels_first", result[None]
            )
            return result
        recipe = recipe_to_export(image)
        if isinstance(recipe, str):
            return recipe
        planes = render(recipe, _core.render_tensor, True)
        if recipe.mode == "L":  # torchvision's one plane keeps the strides of [H, W, 1].
            planes.as_strided_(planes.shape, (1, image.width, 1))
        return planes


class PilToTensor(_Conversion):
    """`ToImage` and `tv_tensors.Image` call it too."""

    name = "torchvision.transforms.pil_to_tensor"
    function = "pil_to_tensor"

    def serve(self, image: Image.Image) -> Tensor | Reason:
        recipe = recipe_to_export(image)
        if isinstance(recipe, str):
            return recipe
        return render(recipe, _core.render_tensor, False).permute(2, 0, 1)


class ToPilImage(TensorTransform):
    """Most of the original's time goes to NumPy's copy from planes to pixels."""

    name = "torchvision.transforms.to_pil_image"
    module = "torchvision.transforms.functional"
    function = "to_pil_image"
    min_elements = 2**14

    def obstacle(self) -> Reason | None:
        return None  # The original still runs, with whatever the program has replaced.

    def objection(self, image: Tensor) -> Reason | None:
        if image.dim() != 3 or image.shape[0] != 3 or image.stride(2) != 1 or image.is_neg():
            return AS_FAST
        return None

    def serve(self, image: Tensor, /, mode: str | None = None) -> Image.Image | Reason:
        if mode not in (None, "RGB"):
            return f"mode {mode}"
        samples = image.numpy(force=True).transpose(1, 2, 0)
        if image.is_floating_point():
            try:
                with np.errstate(over="raise", invalid="raise"):
                    samples = (samples * 255).astype(np.uint8)
            except FloatingPointError:
                return NON_FINITE  # The original warns, and a filter may name its module.
        result: Image.Image = self.original(_core.contiguous(samples, None), mode)
        return result

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_results(ours, theirs)

    def examples(self) -> Iterator[Example]:
        for dtype in self.dtypes:
            yield example(example_images(dtype)[0])

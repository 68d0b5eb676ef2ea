"""From a Pillow image to a tensor, in v1 and v2. A deferred image is decoded straight into it."""

from collections.abc import Iterator
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from foveal import _core
from foveal._pillow.export import recipe_to_export
from foveal._pillow.hook import ImageHook, noise
from foveal._pillow.recipe import BANDS
from foveal._pillow.render import render
from foveal._takeover import SMALL, Decline, Example, Function, Reason, example
from foveal._torch_private import has_function_mode, is_observed
from foveal.torch._hook import DEFAULT_DTYPE, TensorHook


class _Conversion(TensorHook, ImageHook):
    module = "torchvision.transforms.functional"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def convert(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode() or len(arguments) != 1 or keywords:
                return original(*arguments, **keywords)
            (image,) = arguments
            if not isinstance(image, Image.Image) or image.mode not in BANDS:
                decline("not an RGB or L image")
                return original(image)
            if min(image.size) <= 1:  # Its strides follow other rules.
                decline(SMALL)
                return original(image)
            image.load()
            return entry(image)

        return convert

    def examples(self) -> Iterator[Example]:
        for mode in BANDS:
            yield example(noise(mode, 67, 21))


class ToTensor(_Conversion):
    name = "torchvision.transforms.to_tensor"
    function = "to_tensor"

    def obstacle(self) -> Reason | None:
        is_float32 = torch.get_default_dtype() is torch.float32
        return None if is_float32 else DEFAULT_DTYPE

    def serve(self, image: Image.Image) -> Tensor | Reason:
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

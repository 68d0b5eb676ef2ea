"""`ColorJitter`'s steps and `RandomGrayscale` on a Pillow image, in v1 and v2, each as one pass."""

from collections.abc import Iterator
from typing import Any, ClassVar

from PIL import Image

from foveal._pillow.augmentation.hook import BLANK, Composite, adjusted
from foveal._pillow.hook import noise
from foveal._takeover import AS_FAST, INVALID, Example, Hook, Reason, example


class _Adjustment(Composite):
    module = "torchvision.transforms._functional_pil"
    # Only if the image that it blends with is made from the input.
    keeps_info: ClassVar[bool] = False
    factors: ClassVar[tuple[float, ...]] = (0.3, 1.7)

    def serve(self, image: Image.Image, *arguments: Any, **keywords: Any) -> Image.Image | Reason:
        if "transparency" in image.info:
            return "a transparent colour"
        keyword = self.function.removeprefix("adjust_") + "_factor"
        if len(arguments) + len(keywords) != 1:
            return INVALID
        factor: Any = arguments[0] if arguments else keywords.get(keyword)
        if not self.accepts(factor):
            return INVALID
        return (image if self.keeps_info else BLANK)._new(adjusted(image, self.function, factor))

    def accepts(self, factor: Any) -> bool:
        return True

    def examples(self) -> Iterator[Example]:
        for mode in self.modes:
            image = noise(mode, 37, 21)
            image.info["comment"] = b"carried over, or not"
            for factor in self.factors:
                yield example(image, factor)


class Brightness(_Adjustment):
    name = "torchvision.transforms.adjust_brightness"
    function = "adjust_brightness"


class Contrast(_Adjustment):
    name = "torchvision.transforms.adjust_contrast"
    function = "adjust_contrast"


class Saturation(_Adjustment):
    name = "torchvision.transforms.adjust_saturation"
    function = "adjust_saturation"
    keeps_info = True


class Sharpness(_Adjustment):
    name = "torchvision.transforms.adjust_sharpness"
    function = "adjust_sharpness"
    keeps_info = True


class Hue(_Adjustment):
    name = "torchvision.transforms.adjust_hue"
    function = "adjust_hue"
    modes = frozenset({"RGB"})
    factors = (-0.3, 0.07)

    def accepts(self, factor: Any) -> bool:
        return isinstance(factor, int | float) and -0.5 <= factor <= 0.5


class Grayscale(Composite):
    name = "torchvision.transforms.to_grayscale"
    module = _Adjustment.module
    function = "to_grayscale"
    modes = frozenset({"RGB"})

    def serve(self, image: Image.Image, num_output_channels: Any) -> Image.Image | Reason:
        if num_output_channels != 3 or "transparency" in image.info:
            return AS_FAST  # It is a call of `convert`.
        return BLANK._new(adjusted(image, "to_grayscale"))

    def examples(self) -> Iterator[Example]:
        yield example(noise("RGB", 37, 21), 3)


HOOKS: tuple[type[Hook], ...] = (Brightness, Contrast, Saturation, Sharpness, Hue, Grayscale)

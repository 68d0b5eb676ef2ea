"""The ways out of an image: `tobytes`, through which NumPy and pickle go too, and tensors."""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal import _core
from foveal._pillow.deferred import is_deferred, take_recipe
from foveal._pillow.hook import ImageHook, noise
from foveal._pillow.recipe import BANDS, Recipe
from foveal._pillow.render import render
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

# Of an image that has its pixels. Pillow copies a larger one twice.
_MIN_SAMPLES = 2**17


class ToBytes(ImageHook):
    name = "PIL.Image.tobytes"
    function = "Image.tobytes"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def tobytes(image: Image.Image, /, *arguments: Any, **keywords: Any) -> Any:
            is_raw = not keywords and arguments in ((), ("raw",), ("raw", image.mode))
            bands, (width, height) = BANDS.get(image.mode, 0), image.size
            if not (is_raw and bands and width and height):
                decline(AS_FAST)
                return original(image, *arguments, **keywords)
            if image._im is None:
                image.load()
            is_small = width * height * bands < _MIN_SAMPLES and not is_deferred(image)
            if is_small and settings.thresholds:
                decline(SMALL)
                return original(image, *arguments, **keywords)
            image.load()
            return entry(image)

        return tobytes

    def serve(self, image: Image.Image) -> bytes | Reason:
        recipe = recipe_to_export(image)
        return recipe if isinstance(recipe, str) else render(recipe, _core.render_bytes)

    def examples(self) -> Iterator[Example]:
        for mode in BANDS:
            yield example(noise(mode, 21, 3))


def recipe_to_export(image: Image.Image) -> Recipe | Reason:
    """For an image that has been loaded."""
    if "raw" in Image.ENCODERS:
        return "the program has its own raw encoder"
    if recipe := take_recipe(image):
        return recipe
    if image.mode not in BANDS:
        return f"mode {image.mode}"
    core = image.im
    if core.mode != image.mode or core.size != image.size:
        return INVALID
    return Recipe.of(core, image.size, image.mode)

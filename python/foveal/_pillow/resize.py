"""`Image.resize`."""

import operator
from collections.abc import Iterator
from typing import Any, get_args

from PIL import Image

from foveal._pillow.deferred import derive, take_recipe
from foveal._pillow.geometry import deferred_example
from foveal._pillow.hook import ImageHook, noise
from foveal._pillow.passes import pass_order
from foveal._pillow.recipe import BANDS, Recipe
from foveal._resize import ResizeMode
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

_FILTERS: dict[int | None, ResizeMode] = {
    None: "bicubic",
    **{Image.Resampling[name.upper()]: name for name in get_args(ResizeMode)},
}

# Pillow resizes these by picking pixels, whatever the filter.
_PICKED_MODES = ("1", "P")
# In the input and the result together.
_MIN_PIXELS = 2048
# The horizontal pass takes a vector of rows at a time.
_MIN_ROWS = 8
_MAX_SIDE = 2**16

_Call = tuple[tuple[int, int], ResizeMode, tuple[float, ...]]


class Resize(ImageHook):
    name = "PIL.Image.resize"
    function = "Image.resize"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def resize(image: Image.Image, /, *arguments: Any, **keywords: Any) -> Any:
            if getattr(image, "mode", None) in _PICKED_MODES:
                decline(AS_FAST)
                return original(image, *arguments, **keywords)
            # `save` must find the image deferred, if it is going to be.
            if settings.verify and _is_served(image, arguments, keywords):
                image.load()
            return entry(image, *arguments, **keywords)

        return resize

    def serve(self, image: Image.Image, *arguments: Any, **keywords: Any) -> Image.Image | Reason:
        try:
            call = _parse(image, *arguments, **keywords)
        except ValueError:
            return INVALID
        if isinstance(call, str):
            return call
        size, filter, box = call
        if image._im is None or getattr(image, "tile", None):
            image.load()
            if _parse(image, *arguments, **keywords) != call:
                return "an image that changes as it loads"
        recipe = take_recipe(image)
        if recipe is None or recipe.resize is not None:
            if filter == "nearest":
                return AS_FAST
            image.load()
            if image.im.mode != image.mode or image.im.size != image.size:
                return INVALID
            recipe = Recipe.of(image.im, image.size, BANDS[image.mode])
        return derive(image, recipe.resized(size, filter, box, pass_order()))

    def examples(self) -> Iterator[Example]:
        colour = noise("RGB", 53, 47)
        for resample in _FILTERS:
            yield example(colour, (31, 60), resample)
        yield example(deferred_example(), (67, 31), Image.Resampling.NEAREST)
        yield example(colour, (40, 9), box=(1.3, 2, 50, 44.9))
        # Releases differ in which pass comes first for these.
        yield example(colour, (50, 20))
        yield example(noise("L", 4, 600), (7, 599))


def _parse(
    image: Image.Image,
    size: Any,
    resample: int | None = None,
    box: Any = None,
    reducing_gap: float | None = None,
) -> _Call | Reason:
    """The size, the filter and the box of a call for which Pillow would raise nothing."""
    if image.mode not in BANDS:
        return AS_FAST if resample == Image.Resampling.NEAREST else f"mode {image.mode}"
    if not (isinstance(resample, int | None) and resample in _FILTERS):
        return "a filter that foveal does not have"
    if len(size) != 2 or not isinstance(box, tuple | list | None):
        return INVALID
    (width, height), (old_width, old_height) = map(operator.index, size), image.size
    left, top, right, bottom = box = (0, 0, old_width, old_height) if box is None else tuple(box)
    if not (0 <= left <= right - 1 < old_width and 0 <= top <= bottom - 1 < old_height):
        return INVALID
    if right > old_width or bottom > old_height or not min(width, height) > 0:
        return INVALID
    if max(width, height, old_width, old_height) > _MAX_SIDE:
        return f"more than {_MAX_SIDE} pixels on a side"
    if (right - left, bottom - top) == (width, height) and left % 1 == top % 1 == 0:
        return AS_FAST  # Pillow copies or crops.
    if reducing_gap is not None and resample != Image.Resampling.NEAREST:
        ratio = max((right - left) / width, (bottom - top) / height)
        if not (reducing_gap >= 1 and ratio / reducing_gap < 2):
            return "a reducing_gap that takes effect"
    elif reducing_gap is not None and not reducing_gap >= 1:
        return INVALID
    pixels = (right - left) * (bottom - top) + width * height
    if settings.thresholds and (pixels < _MIN_PIXELS or min(height, bottom - top) < _MIN_ROWS):
        return SMALL
    return (width, height), _FILTERS[resample], box


def _is_served(image: Image.Image, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        return not isinstance(_parse(image, *arguments, **keywords), str)
    except (AttributeError, TypeError, ValueError):
        return False

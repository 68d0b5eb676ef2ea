"""`Image.resize`."""

import operator
from array import array
from collections.abc import Iterator
from typing import Any, get_args

from PIL import Image

from foveal._pillow.deferred import derive, is_deferred, peek_recipe, take_recipe
from foveal._pillow.geometry import deferred_example
from foveal._pillow.hook import BAD_ARGUMENTS, ImageHook, noise
from foveal._pillow.passes import pass_order
from foveal._pillow.recipe import Recipe
from foveal._pillow.render import new_core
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

_MODES = frozenset({"L", "RGB", "RGBa", "RGBX", "CMYK"})
# Pillow resizes these by picking pixels, whatever the filter.
_PICKED_MODES = ("1", "P")
# In the input and the result together.
_MIN_SAMPLES = 24_000
# The kernels take a vector of rows or columns at a time.
_MIN_SIDE = 8
_MAX_SIDE = 2**16
# More than a box's edges move in all when Pillow rounds them to float32.
_BOX_ROUNDING = 0.02

# The size, the filter, the box, and the factors by which a `reducing_gap` first reduces the image.
_Call = tuple[tuple[int, int], ResizeMode, tuple[float, ...], tuple[int, int]]


class Resize(ImageHook):
    name = "PIL.Image.resize"
    function = "Image.resize"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def resize(image: Image.Image, /, *arguments: Any, **keywords: Any) -> Any:
            try:
                reason = _nothing_to_gain(image, *arguments, **keywords)
            except BAD_ARGUMENTS:
                reason = None
            if reason is not None:
                if reason:
                    decline(reason)
                return original(image, *arguments, **keywords)
            # `save` must find the image deferred, if it is going to be.
            if settings.verify and _is_served(image, arguments, keywords):
                image.load()
            return entry(image, *arguments, **keywords)

        return resize

    def serve(self, image: Image.Image, *arguments: Any, **keywords: Any) -> Image.Image | Reason:
        try:
            call = _parse(image, *arguments, **keywords)
        except BAD_ARGUMENTS:
            return INVALID
        if isinstance(call, str):
            return call
        size, filter, box, factors = call
        if image._im is None or getattr(image, "tile", None):
            image.load()
            if _parse(image, *arguments, **keywords) != call:
                return "an image that changes as it loads"
        if factors != (1, 1):
            return self._serve_reduced(image, call)
        recipe = peek_recipe(image)
        if recipe is None or recipe.resize is not None or not take_recipe(image):
            if filter == "nearest":
                return AS_FAST
            image.load()
            if image.im.mode != image.mode or image.im.size != image.size:
                return INVALID
            recipe = Recipe.of(image.im, image.size, image.mode)
            if _takes_two_passes(image.size, size, box):
                new_core(image.mode, (0, 0))  # Pillow's statistics count an image for each pass.
        return derive(image, recipe.resized(size, filter, box, pass_order()))

    def _serve_reduced(self, image: Any, call: _Call) -> Image.Image:
        size, filter, box, factors = call
        resample = Image.Resampling[filter.upper()]
        area = image._get_safe_box(size, resample, box)
        smaller = Image.Image.reduce(image, factors, area)
        box = tuple((edge - area[i % 2]) / factors[i % 2] for i, edge in enumerate(box))
        result = self.serve(smaller, size, resample, box)
        return self.original(smaller, size, resample, box) if isinstance(result, str) else result

    def examples(self) -> Iterator[Example]:
        colour = noise("RGB", 53, 47)
        for resample in _FILTERS:
            yield example(colour, (31, 60), resample)
        yield example(deferred_example(), (67, 31), Image.Resampling.NEAREST)
        yield example(deferred_example(is_transposed=True), (15, 4))
        yield example(noise("RGBa", 23, 19), (11, 21))
        yield example(colour, (40, 9), box=(1.3, 2, 50, 44.9))
        yield example(colour, (7, 10), box=(9.3, 8, 50, 44.9), reducing_gap=1.5)
        # Releases differ in which pass comes first for these.
        yield example(colour, (50, 20))
        yield example(noise("L", 4, 600), (7, 599))


def _nothing_to_gain(
    image: Image.Image, size: Any, resample: Any = None, *_: Any, **__: Any
) -> Reason | None:
    """A first look, which takes a microsecond. It is empty for a call that comes back."""
    mode, core = image.mode, image._im
    is_served = mode in _MODES
    if is_served and is_deferred(image):
        return None
    if mode in _PICKED_MODES or (resample == 0 and (core is not None or not is_served)):
        return AS_FAST
    if mode == "RGBA":  # Pillow resizes it as RGBa.
        return ""
    (width, height), (old_width, old_height) = map(operator.index, size[:]), image.size
    samples = (width * height + old_width * old_height) * len(mode)
    is_small = samples < _MIN_SAMPLES or min(old_width, old_height) < _MIN_SIDE
    return SMALL if is_small and settings.thresholds else None


def _parse(
    image: Image.Image,
    size: Any,
    resample: int | None = None,
    box: Any = None,
    reducing_gap: float | None = None,
) -> _Call | Reason:
    """Of a call for which Pillow would raise nothing."""
    if image.mode not in _MODES:
        return f"mode {image.mode}"
    if not (isinstance(resample, int | None) and resample in _FILTERS):
        return "a filter that foveal does not have"
    if len(size) != 2 or not isinstance(box, tuple | list | None):
        return INVALID
    if reducing_gap is not None and not _are_pythons(*size, *(box or ()), reducing_gap):
        return "a reducing gap with numbers that have their own arithmetic"
    # As Python's own numbers: NumPy's narrow ones would overflow, and a tensor's may change.
    (width, height), (old_width, old_height) = map(operator.index, size), image.size
    box = (0, 0, old_width, old_height) if box is None else tuple(array("d", box))
    left, top, right, bottom = box
    if not (0 <= left <= right - 1 < old_width and 0 <= top <= bottom - 1 < old_height):
        return INVALID
    if right > old_width or bottom > old_height or not min(width, height) > 0:
        return INVALID
    if max(width, height, old_width, old_height) > _MAX_SIDE:
        return f"more than {_MAX_SIDE} pixels on a side"
    is_unscaled = abs(right - left - width) + abs(bottom - top - height) < _BOX_ROUNDING
    if is_unscaled and abs(left - round(left)) + abs(top - round(top)) < _BOX_ROUNDING:
        return AS_FAST  # Pillow copies or crops.
    factors = 1, 1
    if reducing_gap is not None and not reducing_gap >= 1:
        return INVALID
    if reducing_gap is not None and resample != Image.Resampling.NEAREST:
        across, down = (right - left) / width, (bottom - top) / height
        factors = int(across / reducing_gap) or 1, int(down / reducing_gap) or 1
        if factors != (1, 1) and not type(image).__module__.startswith("PIL."):
            return "a subclass, which may have its own reduce"
    samples = ((right - left) * (bottom - top) + width * height) * len(image.mode)
    is_small = samples < _MIN_SAMPLES or min(right - left, bottom - top) < _MIN_SIDE
    if is_small and settings.thresholds and not peek_recipe(image):
        return SMALL
    return (width, height), _FILTERS[resample], box, factors


def _are_pythons(*numbers: Any) -> bool:
    return all(isinstance(number, int | float) for number in numbers)


def _takes_two_passes(old: tuple[int, int], new: tuple[int, int], box: tuple[float, ...]) -> bool:
    return all(
        (old[axis], box[axis], box[axis + 2]) != (new[axis], 0, new[axis]) for axis in (0, 1)
    )


def _is_served(image: Image.Image, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        return not isinstance(_parse(image, *arguments, **keywords), str)
    except BAD_ARGUMENTS:
        return False

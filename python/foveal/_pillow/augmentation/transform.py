"""`Image.transform`. `rotate` calls it, and so does it itself for RGBA and `ImageTransform`."""

import operator
from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal import _core
from foveal._pillow.augmentation.hook import MIN_WIDTH, MODES, without_numpy
from foveal._pillow.hook import BAD_ARGUMENTS, ImageHook, noise
from foveal._pillow.render import new_core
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

_AFFINE, _PERSPECTIVE = Image.Transform.AFFINE, Image.Transform.PERSPECTIVE
_NEAREST = Image.Resampling.NEAREST
_COEFFICIENTS = {_AFFINE: 6, _PERSPECTIVE: 8}
_FILTERS = {
    _NEAREST: "nearest",
    Image.Resampling.BILINEAR: "bilinear",
    Image.Resampling.BICUBIC: "bicubic",
}
# Of the result.
_MIN_PIXELS = 2048
_MIN_PICKED_PIXELS = 24_000


class Transform(ImageHook):
    name = "PIL.Image.transform"
    function = "Image.transform"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def transform(image: Any, /, *arguments: Any, **keywords: Any) -> Any:
            try:
                reason = _why_not(image, *arguments, **keywords)
            except BAD_ARGUMENTS:
                reason = INVALID
            if reason is None:
                image.load()
                return entry(image, *arguments, **keywords)
            if reason:
                decline(reason)
            return original(image, *arguments, **keywords)

        return transform

    def serve(
        self,
        image: Image.Image,
        size: tuple[int, int],
        method: Image.Transform,
        data: Any = None,
        resample: Image.Resampling = _NEAREST,
        fill: int = 1,
        fillcolor: Any = None,
    ) -> Image.Image | Reason:
        core = image.im
        count = _COEFFICIENTS[method]
        if core.mode not in MODES or len(coefficients := without_numpy(data)[:count]) != count:
            return INVALID
        try:
            outside = Image.new(core.mode, (1, 1), fillcolor).im
            result = new_core(core.mode, size)
        except (ValueError, OverflowError):
            return INVALID
        filter = _FILTERS[resample]
        return image._new(_core.transform_core(core, coefficients, filter, outside, result))

    def examples(self) -> Iterator[Example]:
        # Where it is flat, or a position is a round number, a sum that rounds otherwise shows.
        colour = noise("RGB", 23, 19).resize((46, 38), _NEAREST)
        for resample in _FILTERS:
            for data in ((0.8, 0.6, -9, -0.6, 0.8, 14.2), (1, 0.2, -3, 0, 1, 0)):
                yield example(colour, (41, 43), _AFFINE, data, resample, fillcolor=(1, 2, 3))
            tilt = (1.1, 0.1, -2, 0, 0.9, 1, 0.004, -0.002)
            yield example(colour, (41, 43), _PERSPECTIVE, tilt, resample)


def _why_not(
    image: Image.Image,
    size: Any,
    method: Any,
    data: Any = None,
    resample: Any = _NEAREST,
    fill: Any = 1,
    fillcolor: Any = None,
) -> Reason | None:
    """It is empty for a call that comes back in another form, and is counted then."""
    if not isinstance(method, int) or (image.mode == "RGBA" and resample != _NEAREST):
        return "" if image.mode == "RGBA" or hasattr(method, "transform") else INVALID
    width, height = map(operator.index, size)  # NumPy's narrow integers would overflow below.
    picks = resample == _NEAREST and method == _AFFINE
    least = _MIN_PICKED_PIXELS if picks else _MIN_PIXELS
    # Each of the source's rows costs a little too.
    if (width * height < least + image.height or width < MIN_WIDTH) and settings.thresholds:
        return SMALL
    if picks and data[1] == data[3] == 0 and data[0] != 1 and settings.thresholds:
        return AS_FAST  # Pillow scales by a table of columns too.
    if method not in _COEFFICIENTS:
        return "a method other than AFFINE and PERSPECTIVE"
    if image.mode not in MODES:
        return AS_FAST if resample == _NEAREST else f"mode {image.mode}"
    is_valid = isinstance(resample, int) and resample in _FILTERS and type(size) is tuple
    return None if is_valid else INVALID

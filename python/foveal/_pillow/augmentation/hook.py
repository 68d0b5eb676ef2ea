"""What the hooks that work on an image's own pixels have in common."""

import sys
from typing import Any, ClassVar

from PIL import Image

from foveal import _core
from foveal._pillow.hook import ImageHook
from foveal._pillow.render import new_core
from foveal._takeover import SMALL, Decline, Function, Reason, settings
from foveal._takeover.callees import Callees

# Those that Pillow blends, filters and interpolates alike, a byte for each band.
MODES = frozenset({"L", "RGB", "RGBA", "RGBa", "RGBX", "CMYK"})

# A shorter row fills no vector.
MIN_WIDTH = 16

# Its `_new` makes an image without metadata.
BLANK = Image.Image()


class PixelHook(ImageHook):
    """On a call that takes an image. `serve` finds that loaded, and in `modes`."""

    # Of the image, among the arguments.
    position: ClassVar[int] = 0
    modes: ClassVar[frozenset[str]] = MODES
    # On fewer, Pillow is done before foveal has made up for the cost of a hook.
    min_pixels: ClassVar[int] = 0

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, modes, min_pixels = self.original, self.modes, self.min_pixels
        position = self.position

        def screened(*arguments: Any, **keywords: Any) -> Any:
            if len(arguments) <= position or not isinstance(
                image := arguments[position], Image.Image
            ):
                return original(*arguments, **keywords)
            width, height = image.size
            if (
                min_pixels
                and (width * height < min_pixels or width < MIN_WIDTH)
                and settings.thresholds
            ):
                decline(SMALL)
            elif image.mode not in modes:
                decline(f"mode {image.mode}")
            else:
                image.load()
                if image.mode in modes:  # Some formats tell only now.
                    return entry(*arguments, **keywords)
            return original(*arguments, **keywords)

        return screened


class Composite(PixelHook):
    """On a function that makes several of Pillow's calls, which foveal does as one."""

    modes = frozenset({"L", "RGB"})

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._callees = Callees(original, bases=["PIL", "numpy", "torch"])

    def obstacle(self) -> Reason | None:
        return self._callees.objection()

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, position = self.original, self.position

        def unless_subclassed(*arguments: Any, **keywords: Any) -> Any:
            # The program's own class may have its own idea of those calls.
            is_pillows = type(arguments[position]).__module__.startswith("PIL.")
            return (entry if is_pillows else original)(*arguments, **keywords)

        return super().screen(unless_subclassed, decline)


def without_numpy(value: Any) -> Any:
    """NumPy's numbers and arrays of them as Python's. A program that has none never imports it."""
    numpy = sys.modules.get("numpy")
    is_numpys = numpy and (type(value) is numpy.ndarray or isinstance(value, numpy.number))
    return value.tolist() if is_numpys and value.dtype.kind in "iuf" else value


def like(core: Any) -> Any:
    return new_core(core.mode, core.size)


def adjusted(image: Image.Image, adjustment: str, parameter: float = 0) -> Any:
    """The core that foveal's function of that name makes."""
    core = image.im
    return _core.adjust_core(core, adjustment, parameter, like(core))

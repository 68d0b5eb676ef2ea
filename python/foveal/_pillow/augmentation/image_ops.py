"""`ImageOps`' tables, which take Python longer to make than foveal to apply.

With other arguments they go on to the hooks on `histogram` and `point`.
"""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal._pillow.augmentation.hook import Composite, adjusted
from foveal._pillow.hook import noise
from foveal._takeover import INVALID, Example, Reason, example

_BY_PARTS = "options that are served by histogram and point"


class _Table(Composite):
    module = "PIL.ImageOps"
    # The self-check's, after the image.
    arguments: tuple[Any, ...] = ()

    def examples(self) -> Iterator[Example]:
        for mode in self.modes:
            yield example(noise(mode, 37, 31).reduce(2), *self.arguments)


class Autocontrast(_Table):
    name = "PIL.ImageOps.autocontrast"
    function = "autocontrast"

    def serve(self, image: Image.Image, *options: Any, **named: Any) -> Image.Image | Reason:
        return _BY_PARTS if options or named else image._new(adjusted(image, "autocontrast"))


class Equalize(_Table):
    name = "PIL.ImageOps.equalize"
    function = "equalize"

    def serve(self, image: Image.Image, mask: Any = None) -> Image.Image | Reason:
        return image._new(adjusted(image, "equalize")) if mask is None else "a mask"


class Invert(_Table):
    name = "PIL.ImageOps.invert"
    function = "invert"

    def serve(self, image: Image.Image) -> Image.Image:
        return image._new(adjusted(image, "invert"))


class Posterize(_Table):
    name = "PIL.ImageOps.posterize"
    function = "posterize"
    arguments = (3,)

    def serve(self, image: Image.Image, bits: Any) -> Image.Image | Reason:
        if not (isinstance(bits, int) and 1 <= bits <= 8):
            return INVALID
        return image._new(adjusted(image, "posterize", bits))


class Solarize(_Table):
    name = "PIL.ImageOps.solarize"
    function = "solarize"
    arguments = (127.5,)

    def serve(self, image: Image.Image, threshold: Any = 128) -> Image.Image:
        return image._new(adjusted(image, "solarize", threshold))

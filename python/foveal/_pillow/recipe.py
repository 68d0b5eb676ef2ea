"""What a chain of Pillow's calls has done to an image, in a form that runs as one pass.

python/bindings/pillow/recipes.cc reads these tuples by position.
"""

from typing import Any, NamedTuple

from PIL import Image

from foveal._pillow.passes import PassOrder
from foveal._resize import ResizeMode

BANDS = {"L": 1, "RGB": 3}

# Each of Pillow's transpositions: whether it flips x, whether y, and whether it then swaps them.
TURNS = {
    Image.Transpose.FLIP_LEFT_RIGHT: (True, False, False),
    Image.Transpose.FLIP_TOP_BOTTOM: (False, True, False),
    Image.Transpose.ROTATE_180: (True, True, False),
    Image.Transpose.TRANSPOSE: (False, False, True),
    Image.Transpose.ROTATE_90: (True, False, True),
    Image.Transpose.ROTATE_270: (False, True, True),
    Image.Transpose.TRANSVERSE: (True, True, True),
}

# Pillow's RGB has a fourth byte, which raw exports show. Its decoders and its filters differ in it.
DECODED_SPARE, FILTERED_SPARE = 255, 0

# Three times as quick as a named tuple's own constructor, and a sample makes a dozen.
_make = tuple.__new__


class Crop(NamedTuple):
    """What crops and flips have left of one axis."""

    start: int
    size: int
    is_flipped: bool = False

    def cropped(self, begin: int, end: int) -> "Crop":
        start, size, is_flipped = self
        start += size - end if is_flipped else begin
        return _make(Crop, (start, end - begin, is_flipped))

    def flipped(self) -> "Crop":
        return _make(Crop, (self.start, self.size, not self.is_flipped))


class ResizedAxis(NamedTuple):
    input: Crop
    # Pillow's box, within the input.
    begin: float
    end: float
    size: int


class Resize(NamedTuple):
    filter: ResizeMode
    pass_order: PassOrder
    x: ResizedAxis
    y: ResizedAxis
    # Whether Pillow would have seen the axes swapped, and so its passes.
    is_transposed: bool


class Recipe(NamedTuple):
    # A JPEG that Pillow is sure to decode, or an image's core.
    source: bytes | Any
    resize: Resize | None
    # Of the resized image if there is one, and otherwise of the source.
    x: Crop
    y: Crop
    # It has a letter for each band.
    mode: str
    spare: int
    # By which `draft` has the decoder reduce a JPEG.
    downscale: int
    # Whether the axes are swapped, after all else.
    is_transposed: bool

    @classmethod
    def of(
        cls, source: bytes | Any, size: tuple[int, int], mode: str, downscale: int = 1
    ) -> "Recipe":
        x, y = _make(Crop, (0, size[0], False)), _make(Crop, (0, size[1], False))
        return _make(cls, (source, None, x, y, mode, DECODED_SPARE, downscale, False))

    @property
    def size(self) -> tuple[int, int]:
        return (self.y.size, self.x.size) if self.is_transposed else (self.x.size, self.y.size)

    def in_rgb(self) -> "Recipe":
        """Each channel of a resized grey image is what resizing the three would give."""
        return self._replace(mode="RGB", spare=DECODED_SPARE)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> "Recipe":
        if self.is_transposed:
            left, top, right, bottom = top, left, bottom, right
        x, y = self.x.cropped(left, right), self.y.cropped(top, bottom)
        return _make(Recipe, (self.source, self.resize, x, y, *self[4:]))

    def turned(self, flips_x: bool, flips_y: bool, transposes: bool) -> "Recipe":
        source, resize, x, y, *rest, is_transposed = self
        if is_transposed:
            flips_x, flips_y = flips_y, flips_x
        x, y = x.flipped() if flips_x else x, y.flipped() if flips_y else y
        return _make(Recipe, (source, resize, x, y, *rest, is_transposed != transposes))

    def resized(
        self, size: tuple[int, int], filter: ResizeMode, box: tuple[float, ...], order: PassOrder
    ) -> "Recipe":
        """It has no resize yet."""
        source, _, x, y, mode, spare, downscale, is_transposed = self
        (width, height), (left, top, right, bottom) = size, box
        if is_transposed:
            width, height, left, top, right, bottom = height, width, top, left, bottom, right
        across = _make(ResizedAxis, (x, left, right, width))
        down = _make(ResizedAxis, (y, top, bottom, height))
        resize = _make(Resize, (filter, order, across, down, is_transposed))
        x, y = _make(Crop, (0, width, False)), _make(Crop, (0, height, False))
        spare = spare if filter == "nearest" else FILTERED_SPARE
        return _make(Recipe, (source, resize, x, y, mode, spare, downscale, is_transposed))

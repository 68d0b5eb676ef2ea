"""What a chain of Pillow's calls has done to an image, in a form that runs as one pass.

python/bindings/pillow/recipes.cc reads these tuples by position.
"""

from typing import Any, NamedTuple

from foveal._pillow.passes import PassOrder
from foveal._resize import ResizeMode

BANDS = {"L": 1, "RGB": 3}

# Pillow's RGB has a fourth byte, which raw exports show. Its decoders and its filters differ in it.
DECODED_SPARE, FILTERED_SPARE = 255, 0


class Window(NamedTuple):
    """What crops and flips have left of one axis."""

    start: int
    size: int
    is_flipped: bool = False

    def cropped(self, begin: int, end: int) -> "Window":
        start, size, is_flipped = self
        return Window(start + (size - end if is_flipped else begin), end - begin, is_flipped)

    def flipped(self) -> "Window":
        return Window(self.start, self.size, not self.is_flipped)


class ResizedAxis(NamedTuple):
    input: Window
    # Pillow's box, within the input.
    begin: float
    end: float
    size: int


class Resize(NamedTuple):
    filter: ResizeMode
    pass_order: PassOrder
    x: ResizedAxis
    y: ResizedAxis


class Recipe(NamedTuple):
    # A JPEG that Pillow is sure to decode, or an L or RGB image's core.
    source: bytes | Any
    resize: Resize | None
    # Of the resized image if there is one, and otherwise of the source.
    x: Window
    y: Window
    bands: int
    spare: int = DECODED_SPARE

    @classmethod
    def of(cls, source: bytes | Any, size: tuple[int, int], bands: int) -> "Recipe":
        return cls(source, None, Window(0, size[0]), Window(0, size[1]), bands)

    @property
    def mode(self) -> str:
        return "L" if self.bands == 1 else "RGB"

    @property
    def size(self) -> tuple[int, int]:
        return self.x.size, self.y.size

    def with_windows(self, x: Window, y: Window) -> "Recipe":
        return Recipe(self.source, self.resize, x, y, self.bands, self.spare)

    def resized(
        self, size: tuple[int, int], filter: ResizeMode, box: tuple[float, ...], order: PassOrder
    ) -> "Recipe":
        """It has no resize yet."""
        (width, height), (left, top, right, bottom) = size, box
        x, y = ResizedAxis(self.x, left, right, width), ResizedAxis(self.y, top, bottom, height)
        spare = self.spare if filter == "nearest" else FILTERED_SPARE
        resize = Resize(filter, order, x, y)
        return Recipe(self.source, resize, Window(0, width), Window(0, height), self.bands, spare)

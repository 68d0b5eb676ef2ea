"""How a hook takes over the decoding of a file.

It replaces `load_prepare`, which Pillow calls just before it decodes. Pillow's `load` then still
does all else, such as closing the file, and costs no more on an image that is loaded already.
"""

from typing import Any, ClassVar, NamedTuple

from PIL import Image

from foveal._pillow.deferred import materialize
from foveal._pillow.hook import ImageHook, compare_results, shallow_copy
from foveal._takeover import SMALL, Comparison, Decline, Example, Function, example, settings

# Below about 50x50, Pillow is done before foveal has made up for the cost of a hook.
_MIN_PIXELS = 60 * 60


class Loaded(NamedTuple):
    """What `serve` returns, once it has given the image a core."""

    image: Any
    # Where Pillow's decoder would have left the file.
    position: int


class LoadHook(ImageHook):
    # The module and name of each class that it serves. A subclass may read its file differently.
    classes: ClassVar[set[tuple[str, str]]]

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, classes = self.original, self.classes

        def load_prepare(image: Any) -> None:
            kind = type(image)
            if image._im is not None or (kind.__module__, kind.__name__) not in classes:
                materialize(image)  # The next frame is decoded into the last one's memory.
                original(image)
            elif _stored_pixels(image) < _MIN_PIXELS and settings.thresholds:
                decline(SMALL)
                original(image)
            elif loaded := entry(image):
                _skip_decoding(image, loaded.position)

        return load_prepare

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        twin = shallow_copy(arguments[0])
        twin.tile, twin.info, twin._exclusive_fp = list(twin.tile), dict(twin.info), False
        return example(twin)

    def reference(self, *arguments: Any, **keywords: Any) -> Any:
        arguments[0].load()
        return arguments[0]

    def defers(self, arguments: tuple[Any, ...]) -> bool:
        return True

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        image = shallow_copy(ours.image)
        image.tile = []
        return compare_results(image, theirs)


def _stored_pixels(image: Any) -> int:
    width, height = image.size
    # A JPEG's draft() leaves its reduction there.
    downscale = image.decoderconfig[0] if image.decoderconfig else 1
    pixels: int = width * height * downscale**2
    return pixels


class _NoDecoder:
    pulls_fd = True

    def setimage(self, core: Any, extents: Any) -> None:
        pass

    def setfd(self, file: Any) -> None:
        pass

    def decode(self, data: bytes) -> tuple[int, int]:
        return -1, 0  # Finished, without an error.

    def cleanup(self) -> None:
        pass


def _skip_decoding(image: Any, position: int) -> None:
    """Give the image a decoder that does nothing. It is registered for this one load."""
    name = f"foveal {id(image)}"

    def make_decoder(*_: Any) -> Any:
        del Image.DECODERS[name]
        return _NoDecoder()

    Image.DECODERS[name] = make_decoder  # type: ignore[assignment]
    tile = image.tile[0]
    image.tile = [type(tile)(name, tile.extents, position, tile.args)]

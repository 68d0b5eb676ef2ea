"""The formats that foveal leaves to Pillow, which is optional."""

import contextlib
import functools
import importlib
import io
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from foveal._errors import OutOfMemory
from foveal._numpy import np

Result = TypeVar("Result")

_MODES = {"rgb": "RGB", "gray": "L", "rgba": "RGBA"}
# Image.Transpose's values, by EXIF's.
_TRANSPOSITIONS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
_ORIENTATION_TAG, _BITS_TAG = 0x0112, 0x0102


@functools.cache
def why_unreadable(suffix: str) -> str:
    """Why no file of the format that is named so can be read, or "" if one can."""
    try:
        from PIL import Image
    except ImportError:
        return "Pillow is not installed"
    has_reader = Image.registered_extensions().get(f".{suffix}") in Image.OPEN
    return "" if has_reader else "this Pillow has no reader for it"


# The extension calls these three for a file that is neither a JPEG nor a PNG. `data` is its
# contents or its path. In the place of a result they may return why there is none.


def probe(data: bytes, is_path: bool) -> tuple[Any, ...] | str:
    """The fields of an `ImageInfo`."""

    def fields(image: Any) -> tuple[Any, ...]:
        orientation, sides = _orientation(image), (image.height, image.width)
        channels, has_palette = len(image.getbands()), image.mode in ("P", "PA")
        shown = sides[::-1] if orientation >= 5 else sides
        return image.format, *sides, channels, _bit_depth(image), orientation, *shown, has_palette

    return _with_image(data, is_path, None, fields)


def decode(
    data: bytes, is_path: bool, color: str, apply_orientation: bool, max_pixels: int
) -> "np.ndarray | str":
    """The pixels as [H, W, C]."""
    return _with_image(data, is_path, max_pixels, lambda x: _pixels(x, color, apply_orientation))


def load(
    data: Any, is_path: bool, color: str, apply_orientation: bool, max_pixels: int, blends: bool
) -> "np.ndarray | str":
    """`decode` for a batch, whose filter may blend pixels. `data` may also be an image."""

    def frame(image: Any) -> "np.ndarray | str":
        if color == "unchanged" and _bit_depth(image) > 8:
            return "only 8-bit images can be batched unchanged"
        if color == "unchanged" and blends and image.mode in ("1", "P", "PA"):
            return f"its mode {image.mode} stays unchanged only with interpolation='nearest'"
        return _pixels(image, color, apply_orientation)

    return _with_image(data, is_path, max_pixels, frame)


class _Limit(threading.local):
    is_ours = False
    pixels: int | None = None


class _TooLargeError(Exception):
    pass


_limit = _Limit()


def _check_size(size: tuple[int, int]) -> None:
    if _limit.pixels is not None and size[0] * size[1] > _limit.pixels:
        raise _TooLargeError(f"its {size[1]}x{size[0]} pixels exceed max_pixels={_limit.pixels}")


@functools.cache
def _share_pillows_limit() -> None:
    """Makes Pillow hold to our limit within our calls. Its own is one global for all threads."""
    image_module: Any = importlib.import_module("PIL.Image")
    if not (pillows := getattr(image_module, "_decompression_bomb_check", None)):
        return

    @functools.wraps(pillows)
    def check(size: tuple[int, int], *arguments: Any, **keywords: Any) -> Any:
        return _check_size(size) if _limit.is_ours else pillows(size, *arguments, **keywords)

    image_module._decompression_bomb_check = check


def _with_image(
    data: Any, is_path: bool, max_pixels: int | None, use: Callable[[Any], Result]
) -> Result | str:
    try:
        from PIL import Image, UnidentifiedImageError
    except ImportError:
        return "other formats need Pillow, which is not installed"
    _share_pillows_limit()
    _limit.is_ours, _limit.pixels = True, max_pixels
    try:
        with (
            Image.open(os.fsdecode(data) if is_path else io.BytesIO(data))
            if isinstance(data, bytes)
            else contextlib.nullcontext(data)
        ) as image:
            _check_size(image.size)  # The program may have replaced Pillow's check.
            return use(image)
    except UnidentifiedImageError:
        return "Pillow cannot identify it as an image"
    except _TooLargeError as error:
        return str(error)
    except MemoryError:
        raise OutOfMemory("allocate: Pillow is out of memory") from None
    except Exception as error:  # Its decoders raise all kinds.
        reason = f"Pillow cannot decode it: {error}"
        return reason.encode(errors="backslashreplace").decode()
    finally:
        _limit.is_ours = False


def _orientation(image: Any) -> int:
    if image.format == "TIFF":  # Pillow applies it as it opens the file.
        return 1
    try:
        orientation = image.getexif().get(_ORIENTATION_TAG)
        return int(orientation) if orientation in _TRANSPOSITIONS else 1
    except MemoryError:
        raise
    except Exception:
        return 1


def _bit_depth(image: Any) -> int:
    if image.mode.startswith("I;16"):
        return int(image.tag_v2[_BITS_TAG][0]) if image.format == "TIFF" else 16
    if image.mode == "I" and image.format == "PPM":  # Pillow scales it to 65535.
        return 16
    return {"1": 1, "I": 32, "F": 32}.get(image.mode, 8)


def _pixels(image: Any, color: str, apply_orientation: bool) -> "np.ndarray | str":
    from PIL import Image

    depth, orientation = _bit_depth(image), _orientation(image) if apply_orientation else 1
    if depth == 32 and color != "unchanged":
        return f"its samples of mode {image.mode} have no natural scale to 8 bits"
    if orientation != 1:
        image = image.transpose(_TRANSPOSITIONS[orientation])
    if 8 < depth <= 16:
        samples = np.asarray(image).astype(np.uint16)
        if color == "unchanged":
            return np.atleast_3d(samples)
        image = Image.fromarray((samples >> (depth - 8)).astype(np.uint8))
    if color != "unchanged":
        # Pillow warns that it drops a palette's transparency, unless the way leads over RGBA.
        image = (image.convert("RGBA") if image.mode == "P" else image).convert(_MODES[color])
    return np.atleast_3d(np.asarray(image.convert("L") if image.mode == "1" else image))

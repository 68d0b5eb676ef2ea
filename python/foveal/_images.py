"""Image files of any format."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from foveal import _core
from foveal._arrays import Array
from foveal._jpeg import MAX_PIXELS, Color, Source


class ImageInfo(NamedTuple):
    """What an image file's headers say. Read it by name: later releases may append fields."""

    format: str
    """Pillow's name for it, such as "JPEG", "PNG" or "WEBP"."""
    height: int
    """As stored, like `width`."""
    width: int
    channels: int
    """Those of `color="unchanged"`, and so 1 with a palette."""
    bit_depth: int
    """Of a sample, or of a palette's index."""
    orientation: int
    """EXIF's 1 to 8, and 1 if it is absent or unreadable."""
    display_height: int
    """With the orientation applied, like `display_width`."""
    display_width: int
    has_palette: bool


ImageInfo.__module__ = "foveal"


def probe_image(source: Source) -> ImageInfo:
    """Read an image's format, size and orientation from its headers, without decoding it.

    `source` is as for `probe_jpeg`. Formats other than JPEG and PNG need Pillow.
    """
    return tuple.__new__(ImageInfo, _core.probe_image(source))


def decode_image(
    source: Source,
    *,
    color: Color | Literal["rgba"] = "rgb",
    apply_orientation: bool = True,
    region: Sequence[int] | None = None,
    allow_truncated: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> Array:
    """`decode_jpeg` for any format: JPEG and PNG by itself, and others through Pillow.

    `color="unchanged"` gives a palette's indices, alpha where there is a channel of it, and uint16
    for 16 bits. `"rgba"` is Pillow's `convert("RGBA")`, which applies any kind of transparency.
    """
    return _core.decode_image(source, color, apply_orientation, region, allow_truncated, max_pixels)


def encode_jpeg(
    image: Array,
    *,
    quality: int = 75,
    subsampling: Literal["4:4:4", "4:2:2", "4:2:0"] = "4:2:0",
    progressive: bool = False,
    optimize: bool = False,
) -> bytes:
    """The file that Pillow writes with these options, of uint8 [H, W], [H, W, 1] or [H, W, 3]."""
    return _core.encode_jpeg(image, quality, subsampling, progressive, optimize)

"""JPEG headers and pixels."""

import os
from collections.abc import Sequence
from typing import BinaryIO, Literal, NamedTuple, TypeAlias

from foveal import _core
from foveal._arrays import Array
from foveal._errors import DecodeError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Array
Color: TypeAlias = Literal["rgb", "gray", "unchanged"]

MAX_PIXELS = 2**28


class JpegInfo(NamedTuple):
    """What a JPEG's headers say. Read it by name: later releases may append fields."""

    height: int
    """As stored, like `width` and `channels`."""
    width: int
    channels: int
    precision: int
    """Bits per sample."""
    progressive: bool
    orientation: int
    """EXIF's 1 to 8, and 1 if it is absent or unreadable."""
    display_height: int
    """With the orientation applied, like `display_width`."""
    display_width: int
    process: Literal["baseline", "extended", "progressive", "lossless"]
    arithmetic: bool
    """Whether the entropy coding is arithmetic instead of Huffman's."""
    hierarchical: bool
    color_space: Literal["gray", "ycbcr", "rgb", "cmyk", "ycck", "unknown"]
    subsampling: str
    """Such as "4:2:0", or each channel's factors where that has no name: "3x1,1x1,1x1"."""


JpegInfo.__module__ = "foveal"

# The class's own constructor would take as long as the probe.
_from_fields = tuple.__new__


def probe_jpeg(source: Source) -> JpegInfo:
    """Read a JPEG's size, orientation and kind from its headers, without decoding it.

    `source` is a path, a bytes-like object, a binary file or a 1-D uint8 array. Only the headers of
    a file are read. An open file is read from its position, which is put back if it can seek.
    """
    return _from_fields(JpegInfo, _core.probe_jpeg(source))


def decode_jpeg(
    source: Source,
    *,
    color: Color = "rgb",
    apply_orientation: bool = True,
    region: Sequence[int] | None = None,
    allow_truncated: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> Array:
    """Decode a JPEG to [H, W, C] with Pillow's pixels: uint8, or uint16 above 8 bits.

    `color` is "rgb" for Pillow's `convert("RGB")`, "gray" for `convert("L")`, or "unchanged" for
    the image as opened. `region` is (top, left, height, width) in the oriented image; it gives the
    same pixels as a crop of the whole, for less work.

    Missing or damaged image data raises `DecodeError`. With `allow_truncated` the result is what
    could be decoded, and there is a `TruncatedWarning`. An image of more than `max_pixels` is
    refused before anything is allocated for it.
    """
    return _core.decode_jpeg(source, color, apply_orientation, region, allow_truncated, max_pixels)


def decode_if_flawless(source: Source, color: Color, apply_orientation: bool) -> Array | None:
    """`decode_jpeg`'s result, or None for a file on which another decoder could differ.

    That is any file that would be refused or repaired, or of which libjpeg warns for more than
    zeros after its data, and any but an 8-bit DCT file that libjpeg itself converts to `color`. Its
    grey is not Pillow's, and CMYK has no agreed polarity or conversion. `source` is no open file.
    """
    try:
        info = probe_jpeg(source)
        is_plain = info.precision == 8 and info.process != "lossless"
        if is_plain and (info.channels == 1 or (info.channels == 3 and color != "gray")):
            return _core.decode_image_strictly(
                source, color, apply_orientation, None, False, MAX_PIXELS
            )
    except DecodeError:
        pass
    return None

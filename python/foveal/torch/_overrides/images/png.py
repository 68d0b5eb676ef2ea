"""What each library makes of a PNG. Both call libpng, but ask it for different conversions."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from foveal import _core
from foveal._errors import DecodeError
from foveal._jpeg import MAX_PIXELS
from foveal._takeover import FLAWED, Reason
from foveal._takeover.example_png import example_png
from foveal.torch._overrides.images.exif import TURNS, orientation

# Either library's ImageReadMode. All but the first are numbers of channels.
MODES = _UNCHANGED, _GRAY, _GRAY_ALPHA, _RGB, _RGBA = range(5)
# TorchCodec's codes for its `output_dtype`.
_UINT8, _UINT16, AUTOMATIC_DTYPE = range(3)

_PALETTE = 3
_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
_HEADER = struct.Struct(">16xIIBB7x")
_CHUNK = struct.Struct(">I4s")
_CRC_BYTES = 4
_RAW_EXIF = b"Raw profile type exif\0"
# libpng's default limits.
_MAX_SIDE, _MAX_CHUNK_BYTES = 1_000_000, 8_000_000

_CONVERSION = "a conversion of PNG that libpng has its own way for"


class _Png(NamedTuple):
    depth: int
    color_type: int
    has_transparency: bool
    may_be_turned: bool


def like_torchvision(data: Tensor, mode: int, apply_orientation: bool) -> Tensor | Reason:
    png = _survey(data)
    if isinstance(png, str):
        return png
    if png.may_be_turned and apply_orientation:
        return "a PNG that EXIF may turn"
    # For these, some of its releases leave a part of the result unwritten, or make it transparent.
    if png.color_type == _PALETTE:
        is_faulty = (
            not png.has_transparency if mode == _RGBA else mode == _UNCHANGED and png.depth < 8
        )
    else:
        is_faulty = mode == _RGBA and png.depth < 8
    return _CONVERSION if is_faulty else _decode(data, png, mode)


def like_torchcodec(data: Tensor, mode: int, output_dtype: int) -> Tensor | Reason:
    png = _survey(data)
    if isinstance(png, str):
        return png
    if png.may_be_turned:
        return "a PNG that EXIF may turn"
    if output_dtype not in (AUTOMATIC_DTYPE, _UINT16 if png.depth == 16 else _UINT8):
        return _CONVERSION
    if mode == _UNCHANGED and png.color_type == _PALETTE:
        mode = _RGBA if png.has_transparency else _RGB
    return _decode(data, png, mode)


def examples() -> Iterator[bytes]:
    """A file for each way through the conversions."""
    for depth, color_type in [(2, 0), (8, 0), (16, 0), (8, 2), (4, 3), (8, 3), (8, 4), (8, 6)]:
        yield example_png(depth, color_type, is_interlaced=color_type == 2)
    yield example_png(8, _PALETTE, transparency=bytes(range(200)))


def _decode(data: Tensor, png: _Png, mode: int) -> Tensor | Reason:
    channels = _CHANNELS.get(png.color_type)
    if png.has_transparency and channels:
        return _CONVERSION
    if mode in (_UNCHANGED, channels):
        color = "unchanged"
    elif png.depth < 16 and (mode in (_RGB, _RGBA) or (mode, channels) == (_GRAY, _GRAY_ALPHA)):
        color = {_GRAY: "gray", _RGB: "rgb", _RGBA: "rgba"}[mode]
    else:
        return _CONVERSION
    try:
        pixels: Tensor = _core.decode_image_strictly(data, color, False, None, False, MAX_PIXELS)
    except DecodeError:
        return FLAWED
    return pixels.permute(2, 0, 1)


def _survey(data: Tensor) -> _Png | Reason:
    """It trusts the file, which is checked as it is decoded."""
    file = np.from_dlpack(data).data
    if len(file) < _HEADER.size:
        return FLAWED
    width, height, depth, color_type = _HEADER.unpack_from(file)
    is_too_large = max(width, height) > _MAX_SIDE
    has_transparency = may_be_turned = False
    at, last = _HEADER.size, len(file) - _CHUNK.size
    while at <= last:
        size, kind = _CHUNK.unpack_from(file, at)
        start = at + _CHUNK.size
        at = start + size + _CRC_BYTES
        if kind == b"IDAT":
            continue
        if kind == b"IEND":
            break
        is_too_large |= size > _MAX_CHUNK_BYTES
        has_transparency |= kind == b"tRNS"
        if kind == b"eXIf":
            may_be_turned |= orientation(file[start : start + size]) in TURNS
        else:
            may_be_turned |= file[start : start + len(_RAW_EXIF)] == _RAW_EXIF
    if is_too_large:
        return "beyond libpng's limits"
    return _Png(depth, color_type, has_transparency, may_be_turned)

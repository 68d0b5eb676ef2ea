"""What each library makes of a JPEG."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor

from foveal._errors import DecodeError
from foveal._jpeg import Color, decode_if_flawless, probe_jpeg
from foveal._takeover import FLAWED, Reason
from foveal.torch._overrides.images.exif import TURNS, orientation

# By the values of either library's ImageReadMode.
_COLORS: dict[int, Color] = {0: "unchanged", 1: "gray", 3: "rgb"}

_APP1, _START_OF_SCAN = 0xE1, 0xDA
_EXIF = b"Exif\0\0"


def like_torchvision(data: Tensor, mode: int, apply_orientation: bool) -> Tensor | Reason:
    return _decode(data, mode, _torchvision_tiff if apply_orientation else None)


def like_torchcodec(data: Tensor, mode: int) -> Tensor | Reason:
    return _decode(data, mode, _torchcodec_tiff)


def _decode(
    data: Tensor, mode: int, find_tiff: Callable[[memoryview], memoryview] | None
) -> Tensor | Reason:
    if mode not in _COLORS:
        return "mode"
    pixels = decode_if_flawless(data, _COLORS[mode], False)
    if pixels is None:
        return _why_not(data, mode)
    image = pixels.permute(2, 0, 1)
    turn = find_tiff and TURNS.get(orientation(find_tiff(np.from_dlpack(data).data)))
    return turn(image) if turn else image


def _why_not(data: Tensor, mode: int) -> Reason:
    with contextlib.suppress(DecodeError):
        info = probe_jpeg(data)
        if info.channels not in (1, 3) or info.precision != 8 or info.process == "lossless":
            return "CMYK, lossless or deep JPEG"
        if info.channels == 3 and _COLORS[mode] == "gray":
            return "colour to grey"
    return FLAWED


def _torchvision_tiff(jpeg: memoryview) -> memoryview:
    """It takes the first APP1 segment for EXIF, whatever that holds."""
    return next(_app1_segments(jpeg), jpeg[:0])[len(_EXIF) :]


def _torchcodec_tiff(jpeg: memoryview) -> memoryview:
    """It takes the first that says it is EXIF and holds more, however often it says so."""
    for tiff in _app1_segments(jpeg):
        if tiff[: len(_EXIF)] == _EXIF and len(tiff) > len(_EXIF):
            while tiff[: len(_EXIF)] == _EXIF:
                tiff = tiff[len(_EXIF) :]
            return tiff
    return jpeg[:0]


def _app1_segments(jpeg: memoryview) -> Iterator[memoryview]:
    """Those before the first scan of a sound file."""
    at = 2
    while (marker := jpeg[at + 1]) != _START_OF_SCAN:
        if marker == 0xFF:  # A fill byte.
            at += 1
        elif marker == 0x01 or 0xD0 <= marker <= 0xD7:  # These have no length.
            at += 2
        else:
            end = at + 2 + max(2, int.from_bytes(jpeg[at + 2 : at + 4], "big"))
            if marker == _APP1:
                yield jpeg[at + 4 : end]
            at = end

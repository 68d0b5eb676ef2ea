"""JPEG decoding by torchvision and by TorchCodec."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from foveal import _core
from foveal._errors import DecodeError
from foveal._jpeg import Color, decode_if_flawless, probe_jpeg
from foveal._takeover import INVALID, Example, Reason, example
from foveal._takeover.example_jpeg import example_jpegs
from foveal.torch._overrides.override import CompositeOverride, OverrideAbove

# By the values of either library's ImageReadMode.
_COLORS: dict[int, Color] = {0: "unchanged", 1: "gray", 3: "rgb"}

# EXIF's orientations by the libraries' own steps, which decide the strides.
_ORIENT: dict[int, Callable[[Tensor], Tensor]] = {
    2: lambda image: image.flip(-1),
    3: lambda image: image.flip(-2, -1),
    4: lambda image: image.flip(-2),
    5: lambda image: image.mT,
    6: lambda image: image.mT.flip(-1),
    7: lambda image: image.mT.flip(-2, -1),
    8: lambda image: image.mT.flip(-2),
}

_APP1, _START_OF_SCAN = 0xE1, 0xDA
_EXIF = b"Exif\0\0"
_ORIENTATION_TAG = 0x0112


class DecodeJpeg(CompositeOverride):
    name = "image::decode_jpeg"
    module = "torchvision"

    def serve(self, data: Tensor, mode: int, apply_orientation: bool = False) -> Tensor | Reason:
        return _decode(data, mode, _torchvision_tiff if apply_orientation else None)

    def examples(self) -> Iterator[Example]:
        return (example(data, 3, False) for data in _example_files())


class DecodeImage(DecodeJpeg):
    name = "image::decode_image"


class TorchCodecJpeg(OverrideAbove):
    """Its `decode_image` calls this too, and makes the other modes and dtypes from the result."""

    name = "torchcodec_ns::decode_jpeg"
    module = "torchcodec"

    def serve(self, data: Tensor, mode: int) -> Tensor | Reason:
        return _decode(data, mode, _torchcodec_tiff)

    def examples(self) -> Iterator[Example]:
        return (example(data, 3) for data in _example_files())


def _example_files() -> Iterator[Tensor]:
    return (torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in example_jpegs())


def _decode(
    data: Tensor, mode: int, find_tiff: Callable[[memoryview], memoryview] | None
) -> Tensor | Reason:
    if data.dtype is not torch.uint8 or data.dim() != 1 or not data.is_contiguous():
        return INVALID
    if _core.detect_format(data) != "JPEG":
        return "not a JPEG"
    if mode not in _COLORS:
        return "mode"
    pixels = decode_if_flawless(data, _COLORS[mode], False)
    if pixels is None:
        return _why_not(data, mode)
    image = pixels.permute(2, 0, 1)
    orientation = _orientation(find_tiff(np.from_dlpack(data).data)) if find_tiff else 1
    return _ORIENT[orientation](image) if orientation in _ORIENT else image


def _why_not(data: Tensor, mode: int) -> Reason:
    with contextlib.suppress(DecodeError):
        info = probe_jpeg(data)
        if info.channels not in (1, 3) or info.precision != 8 or info.process == "lossless":
            return "CMYK, lossless or deep JPEG"
        if info.channels == 3 and _COLORS[mode] == "gray":
            return "colour to grey"
    return "a file that foveal would refuse or repair"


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


def _orientation(tiff: memoryview) -> int:
    """Unlike the probe, both libraries take the tag's value for 16 bits, whatever its type."""
    order: Literal["little", "big"] = "little" if bytes(tiff[:2]) == b"II" else "big"

    def read(offset: int, size: int = 2) -> int:
        field = tiff[offset : offset + size]
        return int.from_bytes(field, order) if len(field) == size else 0xFFFF

    if read(2) != 42:
        return 1
    directory = read(4, 4)
    for entry in range(directory + 2, directory + 2 + 12 * read(directory), 12):
        if read(entry) == 0xFFFF:
            break
        if read(entry) == _ORIENTATION_TAG:
            return read(entry + 8)
    return 1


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

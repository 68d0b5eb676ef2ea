"""JPEG and PNG decoding by torchvision and by TorchCodec."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._errors import Error
from foveal._takeover import INVALID, SMALL, Decline, Example, Function, Reason, example, settings
from foveal._takeover.example_jpeg import EXAMPLE_JPEG
from foveal.torch._overrides.images import jpeg, png
from foveal.torch._overrides.override import CompositeOverride, Override, OverrideAbove

_RGB = 3
# Below both, the hook costs more than the decoder saves.
_MIN_BYTES, _MIN_PIXELS = 6144, 160 * 160


class _Decoder(Override):
    def screen(self, entry: Function, decline: Decline) -> Function:
        original, entry = self.original, super().screen(entry, decline)

        def unless_small(data: Tensor, *options: Any) -> Any:
            try:
                is_small = data.numel() < _MIN_BYTES and _core.count_pixels(data) < _MIN_PIXELS
            except Error:
                is_small = False
            if is_small and settings.thresholds:
                decline(SMALL)
                return original(data, *options)
            return entry(data, *options)

        return unless_small


class DecodeJpeg(_Decoder, CompositeOverride):
    name = "image::decode_jpeg"
    module = "torchvision"

    def serve(self, data: Tensor, mode: int, apply_orientation: bool = False) -> Tensor | Reason:
        return _unless(data, "JPEG") or jpeg.like_torchvision(data, mode, apply_orientation)

    def examples(self) -> Iterator[Example]:
        yield example(_as_tensor(EXAMPLE_JPEG), _RGB, False)


class DecodePng(_Decoder, CompositeOverride):
    name = "image::decode_png"
    module = "torchvision"

    def serve(self, data: Tensor, mode: int, apply_orientation: bool = False) -> Tensor | Reason:
        return _unless(data, "PNG") or png.like_torchvision(data, mode, apply_orientation)

    def examples(self) -> Iterator[Example]:
        for data in map(_as_tensor, png.examples()):
            yield from (example(data, mode, False) for mode in png.MODES)


class DecodeImage(DecodeJpeg, DecodePng):
    name = "image::decode_image"

    def serve(self, data: Tensor, mode: int, apply_orientation: bool = False) -> Tensor | Reason:
        if not _is_file(data):
            return INVALID
        format = {"JPEG": jpeg, "PNG": png}.get(_core.detect_format(data))
        if format is None:
            return "not a JPEG or a PNG"
        result: Tensor | Reason = format.like_torchvision(data, mode, apply_orientation)
        return result

    def examples(self) -> Iterator[Example]:
        yield from DecodeJpeg.examples(self)
        yield from DecodePng.examples(self)


class TorchCodecJpeg(_Decoder, OverrideAbove):
    """Its `decode_image` calls this too, and makes the other modes and dtypes from the result."""

    name = "torchcodec_ns::decode_jpeg"
    module = "torchcodec"

    def serve(self, data: Tensor, mode: int) -> Tensor | Reason:
        return _unless(data, "JPEG") or jpeg.like_torchcodec(data, mode)

    def examples(self) -> Iterator[Example]:
        yield example(_as_tensor(EXAMPLE_JPEG), _RGB)


class TorchCodecPng(_Decoder, OverrideAbove):
    name = "torchcodec_ns::decode_png"
    module = "torchcodec"

    def serve(self, data: Tensor, mode: int, output_dtype: int = 0) -> Tensor | Reason:
        return _unless(data, "PNG") or png.like_torchcodec(data, mode, output_dtype)

    def examples(self) -> Iterator[Example]:
        for data in map(_as_tensor, png.examples()):
            yield from (example(data, mode, png.AUTOMATIC_DTYPE) for mode in png.MODES)


HOOKS = (DecodeImage, DecodeJpeg, DecodePng, TorchCodecJpeg, TorchCodecPng)


def _as_tensor(file: bytes) -> Tensor:
    return torch.frombuffer(bytearray(file), dtype=torch.uint8)


def _is_file(data: Tensor) -> bool:
    return data.dtype is torch.uint8 and data.dim() == 1 and data.is_contiguous()


def _unless(data: Tensor, format: str) -> Reason:
    """Why `data` is no file of this format, or "" if it is one."""
    if not _is_file(data):
        return INVALID
    return "" if _core.detect_format(data) == format else f"not a {format}"

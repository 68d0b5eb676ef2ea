"""EXIF's orientation, as torchvision and TorchCodec read and apply it."""

from collections.abc import Callable
from typing import Literal

from torch import Tensor

# EXIF's orientations by the libraries' own steps, which decide the strides.
TURNS: dict[int, Callable[[Tensor], Tensor]] = {
    2: lambda image: image.flip(-1),
    3: lambda image: image.flip(-2, -1),
    4: lambda image: image.flip(-2),
    5: lambda image: image.mT,
    6: lambda image: image.mT.flip(-1),
    7: lambda image: image.mT.flip(-2, -1),
    8: lambda image: image.mT.flip(-2),
}

_ORIENTATION_TAG = 0x0112


def orientation(tiff: memoryview) -> int:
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

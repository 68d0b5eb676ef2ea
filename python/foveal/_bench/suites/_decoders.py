"""What the rows that decode files share among their peers."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveal._bench.workload import Settings, peer_module


def as_arrays(files: list[bytes]) -> list[NDArray[np.uint8]]:
    return [np.frombuffer(bytearray(file), np.uint8) for file in files]


def as_tensors(arrays: list[NDArray[np.uint8]], settings: Settings) -> list[Any]:
    return list(map(peer_module("torch", settings).from_numpy, arrays))


def pillow_decoder(pillow: Any) -> Callable[[bytes], Any]:
    def load(file: bytes) -> Any:
        image = pillow.open(io.BytesIO(file))
        image.load()
        return image

    return load


def torchvision_io(settings: Settings) -> Any:
    """The module, or None, without the warning that newer releases give on each call."""
    if module := peer_module("torchvision.io", settings):
        warnings.filterwarnings("ignore", ".*deprecated", module="torchvision|foveal")
    return module

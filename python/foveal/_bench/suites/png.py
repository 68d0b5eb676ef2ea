"""PNG files as segmentation data sets have them, which Pillow writes from the photos."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench.suites._decoders import as_arrays, as_tensors, pillow_decoder, torchvision_io
from foveal._bench.suites._photos import find_photos
from foveal._bench.workload import (
    Case,
    Peer,
    Settings,
    Target,
    Workload,
    equal,
    needed_module,
    peer_module,
)

_SIZE = (1024, 512)
_GREY_LEVELS_PER_LABEL = 14


def workloads(settings: Settings) -> Iterator[Workload]:
    yield Workload("RGB 1024x512", partial(_decode, settings, is_mask=False))
    yield Workload("palette mask 1024x512", partial(_decode, settings, is_mask=True))


def _files(pillow: Any, settings: Settings, is_mask: bool) -> Iterator[bytes]:
    for path in find_photos(settings, lambda info: info.width >= _SIZE[0], most=8):
        image = pillow.open(path).resize(_SIZE, pillow.Resampling.LANCZOS)
        if is_mask:
            smooth = image.resize((16, 8)).resize(_SIZE).convert("L")
            image = pillow.fromarray(np.asarray(smooth) // _GREY_LEVELS_PER_LABEL)
            image.putpalette(np.random.default_rng(0).bytes(768))
        file = io.BytesIO()
        image.save(file, "PNG")
        yield file.getvalue()


def _decode(settings: Settings, is_mask: bool) -> Case:
    """From bytes to the stored samples, which each peer leaves in its own kind of image."""
    pillow = needed_module("PIL.Image", settings)
    files = list(_files(pillow, settings, is_mask))
    arrays = as_arrays(files)

    def agrees(ours: list[Any], theirs: list[Any]) -> bool:
        return all(map(equal, ours, map(np.atleast_3d, theirs)))

    def peer(
        name: str, decode: Callable[[Any], Any], sources: list[Any], is_same: bool = True
    ) -> Peer:
        return Peer(
            name, lambda: [decode(source) for source in sources], agrees if is_same else None
        )

    peers = [peer("Pillow", pillow_decoder(pillow), files)]
    if decoders := torchvision_io(settings):
        tensors = as_tensors(arrays, settings)
        peers.append(
            peer("torchvision", lambda t: decoders.decode_png(t).permute(1, 2, 0), tensors)
        )
    if (cv2 := peer_module("cv2", settings)) and hasattr(cv2, "IMREAD_COLOR_RGB"):
        # It cannot give a palette's indices.
        name, flags = (
            ("OpenCV, as grey", cv2.IMREAD_GRAYSCALE)
            if is_mask
            else ("OpenCV", cv2.IMREAD_COLOR_RGB)
        )
        peers.append(peer(name, lambda array: cv2.imdecode(array, flags), arrays, not is_mask))
    # It too gives only a palette's colours.
    if not is_mask and (codec := peer_module("torchcodec.decoders", settings)):
        peers.append(
            peer("TorchCodec", lambda file: codec.decode_png(file).permute(1, 2, 0), files)
        )
    if kornia := peer_module("kornia_rs", settings):
        shape, mode = _SIZE[::-1], "mono" if is_mask else "rgb"
        peers.append(
            peer("kornia-rs", lambda file: kornia.io.decode_image_png_u8(file, shape, mode), files)
        )
    return Case(
        lambda: [foveal.decode_image(file, color="unchanged") for file in files],
        peers,
        [Target(2.6, ("Pillow",))],
    )

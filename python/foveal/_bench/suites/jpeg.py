"""The probe and the full decode. A call goes once over each of a row's photos."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench.suites._photos import find_photos
from foveal._bench.workload import Case, Peer, Settings, Target, Workload, equal, peer_module

_DECODED_PHOTOS: dict[str, Callable[[foveal.JpegInfo], bool]] = {
    "under 1 MP": lambda info: not info.progressive and info.height * info.width < 1_000_000,
    "3 MP and more": lambda info: not info.progressive and info.height * info.width >= 3_000_000,
    "progressive": lambda info: info.progressive,
}


def workloads(settings: Settings) -> Iterator[Workload]:
    yield Workload("probe, from a file", partial(_probe, settings, from_memory=False))
    yield Workload("probe, from memory", partial(_probe, settings, from_memory=True))
    for name, keep in _DECODED_PHOTOS.items():
        yield Workload(f"full decode, {name}", partial(_decode, settings, keep))


def _probe(settings: Settings, from_memory: bool) -> Case:
    paths = find_photos(settings, lambda _: True, most=32)
    sources = [path.read_bytes() if from_memory else str(path) for path in paths]
    peers = []
    if pillow := peer_module("PIL.Image", settings):

        def pillow_size(source: bytes | str) -> Any:
            with pillow.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
                return image.size

        def agrees(infos: list[foveal.JpegInfo], sizes: list[tuple[int, int]]) -> bool:
            return [(info.width, info.height) for info in infos] == sizes

        peers.append(Peer("Pillow", lambda: [pillow_size(source) for source in sources], agrees))
    return Case(
        lambda: [foveal.probe_jpeg(source) for source in sources],
        peers,
        [Target(20 if from_memory else 6, ("Pillow",))],
    )


def _decode(settings: Settings, keep: Callable[[foveal.JpegInfo], bool]) -> Case:
    """From bytes to RGB, which each peer leaves in its own kind of image. None applies EXIF."""
    files = [path.read_bytes() for path in find_photos(settings, keep, most=8)]

    def peer(name: str, decode: Callable[[Any], Any], sources: list[Any]) -> Peer:
        return Peer(
            name,
            lambda: [decode(source) for source in sources],
            lambda ours, theirs: all(map(equal, ours, theirs)),
        )

    peers = []
    if pillow := peer_module("PIL.Image", settings):

        def load(file: bytes) -> Any:
            image = pillow.open(io.BytesIO(file))
            image.load()
            return image

        peers.append(peer("Pillow", load, files))
    arrays = [np.frombuffer(bytearray(file), np.uint8) for file in files]
    if decoders := peer_module("torchvision.io", settings):
        warnings.filterwarnings("ignore", ".*deprecated", module="torchvision|foveal")
        tensors = [peer_module("torch", settings).from_numpy(array) for array in arrays]
        peers.append(
            peer("torchvision", lambda t: decoders.decode_jpeg(t).permute(1, 2, 0), tensors)
        )
    if (cv2 := peer_module("cv2", settings)) and hasattr(cv2, "IMREAD_COLOR_RGB"):
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        peers.append(peer("OpenCV", lambda array: cv2.imdecode(array, flags), arrays))
    if codec := peer_module("torchcodec.decoders", settings):
        peers.append(
            peer("TorchCodec", lambda file: codec.decode_jpeg(file).permute(1, 2, 0), files)
        )
    if kornia := peer_module("kornia_rs", settings):
        peers.append(
            peer("kornia-rs", lambda file: kornia.io.decode_image_jpegturbo(file, "rgb"), files)
        )
    return Case(
        lambda: [foveal.decode_jpeg(file, apply_orientation=False) for file in files],
        peers,
        [Target(1, ("Pillow", "torchvision", "OpenCV", "TorchCodec"))],
    )

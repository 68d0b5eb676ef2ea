"""The probe and the full decode. A call goes once over each of a row's photos."""

import io
import struct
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

_Keep = Callable[[foveal.JpegInfo], bool]
_DECODERS = ("Pillow", "torchvision", "OpenCV", "TorchCodec")


def _is_small(info: foveal.JpegInfo) -> bool:
    return not info.progressive and info.height * info.width < 1_000_000


def _is_large(info: foveal.JpegInfo) -> bool:
    return not info.progressive and info.height * info.width >= 3_000_000


def workloads(settings: Settings) -> Iterator[Workload]:
    yield Workload("probe, from a file", partial(_probe, settings, from_memory=False))
    yield Workload("probe, from memory", partial(_probe, settings, from_memory=True))
    rows: list[tuple[str, Callable[[Settings], list[bytes]], float]] = [
        ("under 1 MP", partial(_photos, _is_small), 1.5),
        ("3 MP and more", partial(_photos, _is_large), 1.4),
        ("3 MP and more, restart markers", _with_restart_markers, 1.4),
        ("progressive", partial(_photos, lambda info: info.progressive), 1.2),
        ("streams that never meet", _never_meeting, 1 / 1.2),
    ]
    for name, make_files, target in rows:
        yield Workload(f"full decode, {name}", partial(_decode, settings, make_files, target))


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


def _photos(keep: _Keep, settings: Settings) -> list[bytes]:
    """Only upright ones, since TorchCodec always applies EXIF."""
    paths = find_photos(settings, lambda info: info.orientation == 1 and keep(info), most=8)
    return [path.read_bytes() for path in paths]


def decode_large_photos(settings: Settings) -> Callable[[], Any]:
    return partial(_decode_all, _photos(_is_large, settings))


def _with_restart_markers(settings: Settings) -> list[bytes]:
    """The same photos, with a marker after each row of blocks as many cameras write it."""
    pillow = needed_module("PIL.Image", settings)
    files = []
    for photo in _photos(_is_large, settings):
        file = io.BytesIO()
        pillow.open(io.BytesIO(photo)).save(file, "JPEG", quality="keep", restart_marker_rows=1)
        files.append(file.getvalue())
    return files


def _never_meeting(_: Settings) -> list[bytes]:
    """The worst case for our decoder: all blocks have the same Huffman tables, so that a stream
    finds the codes but never its place in the MCU. Three planes of grey noise make such a scan."""
    height, width = 768, 1024
    noise = np.random.default_rng(0).integers(256, size=(3 * height, width), dtype=np.uint8)
    gray = foveal.encode_jpeg(noise, quality=90, subsampling="4:4:4")
    frame, scan = gray.index(b"\xff\xc0"), gray.index(b"\xff\xda")
    return [
        gray[:frame]
        + struct.pack(">2sHBHHB", b"\xff\xc0", 17, 8, height, width, 3)
        + bytes([1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0])
        + gray[frame + 13 : scan]
        + b"\xff\xda"
        + bytes([0, 12, 3, 1, 0, 2, 0, 3, 0, 0, 63, 0])
        + gray[scan + 10 :]
    ]


def _decode_all(files: list[bytes]) -> list[Any]:
    return [foveal.decode_jpeg(file) for file in files]


def _all_equal(ours: list[Any], theirs: list[Any]) -> bool:
    return all(map(equal, ours, theirs))


def _decode(
    settings: Settings, make_files: Callable[[Settings], list[bytes]], target: float
) -> Case:
    """From bytes to RGB, which each peer leaves in its own kind of image."""
    files = make_files(settings)

    def peer(name: str, decode: Callable[[Any], Any], sources: list[Any]) -> Peer:
        return Peer(name, lambda: [decode(source) for source in sources], _all_equal)

    peers = []
    if pillow := peer_module("PIL.Image", settings):
        peers.append(peer("Pillow", pillow_decoder(pillow), files))
    arrays = as_arrays(files)
    if decoders := torchvision_io(settings):
        tensors = as_tensors(arrays, settings)
        peers.append(
            peer("torchvision", lambda t: decoders.decode_jpeg(t).permute(1, 2, 0), tensors)
        )
    if (cv2 := peer_module("cv2", settings)) and hasattr(cv2, "IMREAD_COLOR_RGB"):
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        peers.append(peer("OpenCV", lambda array: cv2.imdecode(array, flags), arrays))
    if codec := peer_module("torchcodec.decoders", settings):
        tensors = as_tensors(arrays, settings)
        peers.append(peer("TorchCodec", lambda t: codec.decode_jpeg(t).permute(1, 2, 0), tensors))
    if kornia := peer_module("kornia_rs", settings):
        peers.append(
            peer("kornia-rs", lambda file: kornia.io.decode_image_jpegturbo(file, "rgb"), files)
        )
    return Case(partial(_decode_all, files), peers, [Target(target, _DECODERS)])

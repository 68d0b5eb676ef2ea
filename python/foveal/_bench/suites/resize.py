"""resize, against Pillow and torch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench.workload import (
    Case,
    Peer,
    Settings,
    Target,
    Workload,
    equal,
    peer_module,
    within,
)
from foveal._resize import ResizeMode


def workloads(settings: Settings) -> Iterator[Workload]:
    for side, target in [(224, 1.3), (32, 1)]:
        name = f"resize, uint8 1080p to {side}x{side}, antialiased"
        yield Workload(name, partial(_photo, settings, (side, side), target))
    rows: list[tuple[tuple[int, ...], tuple[int, int], ResizeMode, bool, float]] = [
        ((1, 3, 1080, 1920), (224, 224), "bicubic", True, 2),
        ((8, 64, 64, 64), (128, 128), "bilinear", False, 1.7),
        ((8, 64, 64, 64), (128, 128), "nearest", False, 1.2),
    ]
    for shape, size, mode, antialias, target in rows:
        name = f"resize, {'x'.join(map(str, shape))} to {size[0]}x{size[1]}, {mode}"
        yield Workload(
            name + (", antialiased" if antialias else ""),
            partial(_floats, settings, shape, size, mode, antialias, target),
        )


def _photo(settings: Settings, size: tuple[int, int], target: float) -> Case:
    """Each side starts from its own kind of image."""
    pixels = np.random.default_rng(0).integers(0, 256, (1, 1080, 1920, 3), dtype=np.uint8)
    peers = []
    if pillow := peer_module("PIL.Image", settings):
        image = pillow.fromarray(pixels[0])
        resize = partial(image.resize, size, pillow.Resampling.BILINEAR)
        peers.append(Peer("Pillow", resize, lambda ours, theirs: equal(ours[0], theirs)))
    if torch := peer_module("torch", settings):
        tensor = torch.from_numpy(pixels).permute(0, 3, 1, 2)

        def interpolate() -> Any:
            result = torch.nn.functional.interpolate(tensor, size, mode="bilinear", antialias=True)
            return result.permute(0, 2, 3, 1)

        peers.append(Peer("torch", interpolate, within(1)))
    return Case(
        lambda: foveal.resize(pixels, size, layout="channels_last"),
        peers,
        [Target(4, ("Pillow",)), Target(target, ("torch",))],
        moved_bytes=pixels.nbytes + 3 * size[0] * size[1],
    )


def _floats(
    settings: Settings,
    shape: tuple[int, ...],
    size: tuple[int, int],
    mode: ResizeMode,
    antialias: bool,
    target: float,
) -> Case:
    image = np.random.default_rng(0).random(shape, np.float32)
    peers = []
    if torch := peer_module("torch", settings):
        interpolate = partial(
            torch.nn.functional.interpolate,
            torch.from_numpy(image),
            size,
            mode="nearest-exact" if mode == "nearest" else mode,
            antialias=antialias,
        )
        peers.append(Peer("torch", interpolate, within(1e-4)))
    return Case(
        lambda: foveal.resize(image, size, mode, antialias),
        peers,
        [Target(target, ("torch",))],
        moved_bytes=image.nbytes + image[..., 0, 0].nbytes * size[0] * size[1],
    )

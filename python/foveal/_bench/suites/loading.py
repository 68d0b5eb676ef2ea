"""load_batch, from files to normalised 224x224 images.

Train is a random resized crop and a flip, drawn once so that all sides do the same work. Eval is a
resize of the shorter side to 256 and a centre crop. The peers do not stack their images.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench.suites._decoders import torchvision_io
from foveal._bench.suites._photos import find_photos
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

_SIZE = [224, 224]
_SHORTER = 256
_MEAN, _STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
# One of a pixel's 255 levels, once it is normalised.
_LEVEL = 1.001 / 255 / min(_STD)
# torch's resize is this far from Pillow's, and `fast=True` this far from both.
_TORCH_LEVELS, _FAST_LEVELS = 2, 28
_PILLOW, _TORCHVISION = "Pillow + transforms", "torchvision + v2"


@dataclass(frozen=True)
class _Sample:
    path: str
    crop: tuple[int, int, int, int] | None
    flip: bool


def workloads(settings: Settings) -> Iterator[Workload]:
    for task in ("train", "eval"):
        case = partial(_load, settings, is_train=task == "train")
        yield Workload(f"load_batch, {task}, near 500x375", partial(case, large=False, fast=False))
        yield Workload(f"load_batch, {task}, 3 MP and more", partial(case, large=True, fast=False))
        yield Workload(
            f"load_batch, {task}, 3 MP and more, fast", partial(case, large=True, fast=True)
        )


def _random_crop(rng: np.random.Generator, height: int, width: int) -> tuple[int, int, int, int]:
    """From RandomResizedCrop's distribution."""
    for _ in range(10):
        area = height * width * rng.uniform(0.08, 1)
        aspect = math.exp(rng.uniform(math.log(3 / 4), math.log(4 / 3)))
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < rows <= height and 0 < columns <= width:
            top, left = rng.integers(0, [height - rows + 1, width - columns + 1]).tolist()
            return top, left, rows, columns
    return 0, 0, height, width


def _samples(settings: Settings, is_train: bool, large: bool) -> list[_Sample]:
    def keep(info: foveal.JpegInfo) -> bool:
        pixels = info.height * info.width
        return pixels >= 3_000_000 if large else 120_000 <= pixels <= 320_000

    paths = find_photos(settings, keep, most=12 if large else 32)
    rng = np.random.default_rng(0)
    samples = []
    for path in paths if large else paths * (32 // len(paths)):
        info = foveal.probe_jpeg(path)
        crop = _random_crop(rng, info.height, info.width) if is_train else None
        samples.append(_Sample(str(path), crop, is_train and rng.random() < 0.5))
    return samples


def _peer(
    name: str,
    samples: list[_Sample],
    functional: Any,
    decode: Callable[[str], Any],
    to_float: Callable[[Any], Any],
    agrees: Callable[[Any, Any], bool],
) -> Peer:
    def load(sample: _Sample) -> Any:
        image = decode(sample.path)
        if sample.crop is None:
            image = functional.center_crop(functional.resize(image, [_SHORTER]), _SIZE)
        else:
            image = functional.resized_crop(image, *sample.crop, _SIZE)
        image = functional.hflip(image) if sample.flip else image
        return functional.normalize(to_float(image), _MEAN, _STD)

    return Peer(
        name, lambda: list(map(load, samples)), lambda ours, theirs: all(map(agrees, ours, theirs))
    )


def _peers(settings: Settings, samples: list[_Sample], fast: bool) -> list[Peer]:
    v1 = peer_module("torchvision.transforms.functional", settings)
    if v1 is None:
        return []
    v2 = peer_module("torchvision.transforms.v2.functional", settings)
    folder = peer_module("torchvision.datasets.folder", settings)
    io = torchvision_io(settings)
    roughly = within(_FAST_LEVELS * _LEVEL)
    return [
        _peer(_PILLOW, samples, v1, folder.pil_loader, v1.to_tensor, roughly if fast else equal),
        _peer(
            _TORCHVISION,
            samples,
            v2,
            lambda path: io.decode_jpeg(io.read_file(path)),
            partial(v2.to_dtype, scale=True),
            roughly if fast else within(_TORCH_LEVELS * _LEVEL),
        ),
    ]


def _load(settings: Settings, *, is_train: bool, large: bool, fast: bool) -> Case:
    samples = _samples(settings, is_train, large)
    load = partial(
        foveal.load_batch,
        [sample.path for sample in samples],
        _SIZE,
        crops=[sample.crop for sample in samples] if is_train else None,
        resize_shorter=None if is_train else _SHORTER,
        flips=[sample.flip for sample in samples],
        mean=_MEAN,
        std=_STD,
        apply_orientation=False,
        fast=fast,
    )
    target = Target(2.2 if large else 3.3, (_PILLOW, _TORCHVISION))
    return Case(lambda: load().images, _peers(settings, samples, fast), [target])

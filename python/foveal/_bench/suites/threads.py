"""What a second core gives."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench import scenes
from foveal._bench.suites.detection import IOU, scored_boxes
from foveal._bench.suites.jpeg import decode_large_photos
from foveal._bench.workload import Case, Peer, Settings, Target, Unavailable, Within, Workload

_ONE_THREAD = "one thread"


def workloads(settings: Settings) -> Iterator[Workload]:
    rows: list[tuple[str, Callable[[], Callable[[], Any]]]] = [
        ("nms of 30,000 clustered", partial(_nms, "clustered", 30_000)),
        ("nms of 30,000 scattered", partial(_nms, "scattered", 30_000)),
        ("nms of 300,000 scattered", partial(_nms, "scattered", 300_000)),
        ("roi_align of 1,000 rois", partial(_rois, foveal.roi_align)),
        ("roi_pool of 1,000 rois", partial(_rois, foveal.roi_pool)),
        ("resize of uint8 1080p to 224x224", _shrink),
        ("resize of 8x64x64x64 to 128x128", _enlarge),
        ("random grid on 8x32x100x150", _random_grid),
    ]
    for name, make_call in rows:
        yield Workload(f"two threads, {name}", partial(_against_one_thread, make_call))
    decode = partial(_against_one_thread, partial(decode_large_photos, settings), target=1.6)
    yield Workload("two threads, decode_jpeg of 3 MP and more", decode)


@contextlib.contextmanager
def _threads(count: int) -> Iterator[None]:
    before = foveal.get_num_threads()
    foveal.set_num_threads(count)
    try:
        yield
    finally:
        foveal.set_num_threads(before)


def _against_one_thread(make_call: Callable[[], Callable[[], Any]], target: float = 1.7) -> Case:
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("it needs two cores")
    call = make_call()
    one, two = (Within(partial(_threads, count), call) for count in (1, 2))
    return Case(two, [Peer(_ONE_THREAD, one, None)], [Target(target, (_ONE_THREAD,))])


def _nms(kind: str, count: int) -> Callable[[], Any]:
    return partial(foveal.nms, *scored_boxes(kind, count), IOU)


def _rois(operator: Callable[..., Any]) -> Callable[[], Any]:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((1, 256, 200, 304), np.float32)
    return partial(operator, features, scenes.rois(rng, 1_000, (800, 1216), (16, 112)), 7, 0.25)


def _shrink() -> Callable[[], Any]:
    pixels = np.random.default_rng(0).integers(0, 256, (1, 1080, 1920, 3), np.uint8)
    return partial(foveal.resize, pixels, (224, 224), layout="channels_last")


def _enlarge() -> Callable[[], Any]:
    features = np.random.default_rng(0).random((8, 64, 64, 64), np.float32)
    return partial(foveal.resize, features, (128, 128), antialias=False)


def _random_grid() -> Callable[[], Any]:
    rng = np.random.default_rng(0)
    features = rng.random((8, 32, 100, 150), np.float32)
    return partial(foveal.grid_sample, features, 2 * rng.random((8, 10000, 4, 2), np.float32) - 1)

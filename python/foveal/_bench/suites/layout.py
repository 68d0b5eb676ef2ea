"""Copies of views, against torch, NumPy, OpenCV and a plain memcpy."""

import functools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import foveal
from foveal._bench.measure import median_seconds
from foveal._bench.views import random_base, random_bytes, random_view
from foveal._bench.workload import Case, Peer, Settings, Target, Workload, equal, peer_module

View: TypeAlias = NDArray[Any]

_HWC = (1080, 1920, 3)
_CHW = (3, 1080, 1920)
_NCHW = (8, 64, 128, 128)
_NHWC = (8, 128, 128, 64)

_LIBRARIES = ("torch", "NumPy")
_NEAR_MEMCPY = Target(1 / 1.3, ("memcpy",))
_PAST_OPENCV = Target(1, ("OpenCV",))
_PAST_NUMPY = Target(4, ("NumPy",))
_PAST_BOTH = Target(1.7, _LIBRARIES)
# No copy may take longer than this share of a library's time, plus these seconds.
_ALLOWED_RATIO = 1.1
_ALLOWED_SECONDS = 5e-6
_NO_SLOWER = Target(1 / _ALLOWED_RATIO, _LIBRARIES)

_SWEEP_VIEWS = 200
_SWEEP_BYTES = 16 << 20


@dataclass(frozen=True)
class _Row:
    name: str
    dtype: str
    shape: tuple[int, ...]
    view: Callable[[View], View]
    target: Target
    # Takes the module and the base.
    opencv: Callable[[Any, View], View] | None = None
    kornia: Callable[[Any, View], View] | None = None
    also: tuple[Target, ...] = ()


def _split(cv2: Any, image: View) -> View:
    planes = np.empty(np.roll(image.shape, 1), image.dtype)
    cv2.split(image, list(planes))
    return planes


def _rows() -> Iterator[_Row]:
    def permuted(*order: int) -> Callable[[View], View]:
        return lambda x: x.transpose(order)

    def transposed(*order: int) -> Callable[[Any, View], View]:
        return lambda cv2, x: cv2.transposeND(x, order)

    for dtype in ("uint8", "float32"):
        also = (_PAST_OPENCV,)
        yield _Row("HWC to CHW", dtype, _HWC, permuted(2, 0, 1), _NEAR_MEMCPY, _split, also=also)
        yield _Row(
            "CHW to HWC",
            dtype,
            _CHW,
            permuted(1, 2, 0),
            _NEAR_MEMCPY,
            lambda cv2, x: cv2.merge([*x]),
            also=also,
        )
    for name, shape, order in (
        ("NCHW to NHWC", _NCHW, (0, 2, 3, 1)),
        ("NHWC to NCHW", _NHWC, (0, 3, 1, 2)),
    ):
        yield _Row(name, "float32", shape, permuted(*order), _NEAR_MEMCPY, transposed(*order))
    for dtype, sides in [
        ("uint8", (4096, 4096)),
        ("float32", (4096, 4096)),
        ("float32", (3001, 4099)),
    ]:
        yield _Row(
            "transpose",
            dtype,
            sides,
            np.transpose,
            _NEAR_MEMCPY,
            lambda cv2, x: cv2.transpose(x),
        )
    yield _Row(
        "one channel",
        "uint8",
        _HWC,
        lambda x: x[..., 1],
        _PAST_NUMPY,
        lambda cv2, x: cv2.extractChannel(x, 1),
    )
    yield _Row("step 2 on both axes", "uint8", _CHW, lambda x: x[:, ::2, ::2], _PAST_NUMPY)
    yield _Row(
        "horizontal flip",
        "uint8",
        _HWC,
        np.fliplr,
        _PAST_BOTH,
        lambda cv2, x: cv2.flip(x, 1),
        lambda kornia, x: kornia.imgproc.horizontal_flip(x),
    )
    for dtype, target in [("uint8", Target(18, _LIBRARIES)), ("float32", _PAST_BOTH)]:
        yield _Row(
            "RGB to BGR",
            dtype,
            _HWC,
            lambda x: x[..., ::-1],
            target,
            lambda cv2, x: cv2.cvtColor(x, cv2.COLOR_RGB2BGR),
            (lambda kornia, x: kornia.imgproc.bgr_from_rgb(x)) if dtype == "uint8" else None,
            (_PAST_OPENCV,),
        )
    yield _Row(
        "quarter turn",
        "uint8",
        _HWC,
        np.rot90,
        _PAST_NUMPY,
        lambda cv2, x: cv2.rotate(x, cv2.ROTATE_90_COUNTERCLOCKWISE),
    )
    yield _Row("crop", "uint8", _HWC, lambda x: x[100:900, 200:1600], _NO_SLOWER)
    yield _Row("crop", "float32", _NCHW, lambda x: x[..., 8:120, 8:120], _NO_SLOWER)
    yield _Row("outer select", "float32", _NCHW, lambda x: x[3], _NO_SLOWER)
    yield _Row(
        "outer broadcast",
        "float32",
        (3, 224, 224),
        lambda x: np.broadcast_to(x, (32, *x.shape)),
        _NO_SLOWER,
    )


def workloads(settings: Settings) -> Iterator[Workload]:
    for row in _rows():
        name = f"{row.name}, {row.dtype} {'x'.join(map(str, row.shape))}"
        yield Workload(name, functools.partial(_prepare_row, row, settings))
    yield Workload(f"sweep of {_SWEEP_VIEWS} random views, in all", lambda: _whole_sweep(settings))
    yield Workload(f"sweep of {_SWEEP_VIEWS} random views, worst", lambda: _worst_view(settings))


def _prepare_row(row: _Row, settings: Settings) -> Case:
    base = random_bytes(np.random.default_rng(0), row.shape, row.dtype)
    view = row.view(base)
    case = _copy_case(view, settings)
    peers = list(case.peers)
    for name, package, call in [
        ("OpenCV", "cv2", row.opencv),
        ("kornia-rs", "kornia_rs", row.kornia),
    ]:
        if call is not None and (module := peer_module(package, settings)):
            peers.append(Peer(name, functools.partial(call, module, base), equal))
    # A source of its own would push the base out of the cache, at the cost of the next call alone.
    source = base.reshape(-1)[: view.size] if view.size <= base.size else view.copy()
    peers.append(Peer("memcpy", source.copy, None))
    return Case(case.call, peers, [row.target, *row.also])


def _copy_case(view: View, settings: Settings) -> Case:
    peers = [Peer("NumPy", view.copy, equal)]
    torch = peer_module("torch", settings)
    if torch is not None:
        peers.insert(0, Peer("torch", _torch_copy(torch, view), equal))
    return Case(lambda: foveal.contiguous(view), peers)


def _torch_copy(torch: Any, view: View) -> Callable[[], Any]:
    """torch has no negative strides. Its way to reverse an axis is flip, which copies."""
    reversed_axes = tuple(axis for axis, stride in enumerate(view.strides) if stride < 0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A broadcast is read-only.
        tensor = torch.from_numpy(np.flip(view, reversed_axes))
    if reversed_axes:
        return lambda: tensor.flip(reversed_axes).contiguous()
    return lambda: tensor.clone(memory_format=torch.contiguous_format)


def _sweep(settings: Settings) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for _ in range(_SWEEP_VIEWS):
        yield _copy_case(random_view(rng, random_base(rng, _SWEEP_BYTES)), settings)


def _whole_sweep(settings: Settings) -> Case:
    cases = list(_sweep(settings))

    def in_turn(calls: list[Callable[[], Any]]) -> Callable[[], None]:
        def run() -> None:
            for call in calls:
                call()

        return run

    def whole_peer(index: int) -> Peer:
        peers = [case.peers[index] for case in cases]
        agrees = all(equal(c.call(), peer.call()) for c, peer in zip(cases, peers, strict=True))
        return Peer(peers[0].name, in_turn([peer.call for peer in peers]), lambda *_: agrees)

    whole_peers = [whole_peer(index) for index in range(len(cases[0].peers))]
    return Case(in_turn([case.call for case in cases]), whole_peers, [Target(2, _LIBRARIES)])


def _worst_view(settings: Settings) -> Case:
    """The view that uses most of its allowance, with that allowance as its target."""

    def judged(case: Case, rounds: int) -> tuple[float, Case]:
        ours, *theirs = median_seconds([case.call, *(peer.call for peer in case.peers)], rounds)
        allowed = _ALLOWED_RATIO * min(theirs) + _ALLOWED_SECONDS
        return ours / allowed, replace(case, targets=[Target(min(theirs) / allowed, _LIBRARIES)])

    # The worst of many noisy figures is mostly noise, so the suspects are measured again.
    first = sorted((judged(case, 1) for case in _sweep(settings)), key=lambda pair: -pair[0])
    return max((judged(case, 7) for _, case in first[:12]), key=lambda pair: pair[0])[1]

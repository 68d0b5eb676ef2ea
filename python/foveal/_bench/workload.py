"""What a suite is made of."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Settings:
    threads: int
    photos: Path | None


@dataclass(frozen=True)
class Peer:
    """Another way to do the work.

    `agrees` takes our result and the peer's. It is None only for a yardstick that computes
    something else, such as a memcpy.
    """

    name: str
    call: Callable[[], Any]
    agrees: Callable[[Any, Any], bool] | None


@dataclass(frozen=True)
class Within:
    """A call that is timed inside a context, such as a take-over that its peers must not see."""

    context: Callable[[], AbstractContextManager[Any]]
    call: Callable[[], Any]

    def __call__(self) -> Any:
        with self.context():
            return self.call()


@dataclass(frozen=True)
class Target:
    """The least speed-up that is acceptable on one thread, against the fastest of the named peers.

    "At most 1.3 times a memcpy" is `Target(1 / 1.3, ("memcpy",))`.
    """

    speedup: float
    against: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    call: Callable[[], Any]
    peers: Sequence[Peer] = ()
    targets: Sequence[Target] = ()
    # The bytes that must be read and written, for the distance from the memory floor.
    moved_bytes: int | None = None


@dataclass(frozen=True)
class Workload:
    """One row. `prepare` makes its inputs, and is called only if the row was asked for."""

    name: str
    prepare: Callable[[], Case]


class Unavailable(Exception):
    """Raised by `prepare` when the row cannot run here. The message says why."""


def peer_module(name: str, settings: Settings) -> Any:
    """A peer's module, set to the run's thread count, or None if it is not installed."""
    try:
        module = importlib.import_module(name)
    except (ImportError, RuntimeError, OSError):  # TorchCodec's, if a library of its is missing.
        return None
    if name.startswith("torch"):
        importlib.import_module("torch").set_num_threads(settings.threads)
    elif name == "cv2":
        module.setNumThreads(settings.threads)
    return module


def needed_module(name: str, settings: Settings) -> Any:
    """`peer_module`, for a row that cannot run without it."""
    if module := peer_module(name, settings):
        return module
    raise Unavailable(f"it needs {name.partition('.')[0]}")


def equal(ours: Any, theirs: Any) -> bool:
    return np.array_equal(np.asarray(ours), np.asarray(theirs))


def within(tolerance: float) -> Callable[[Any, Any], bool]:
    """Agreement to an absolute tolerance."""

    def agrees(ours: Any, theirs: Any) -> bool:
        a, b = np.asarray(ours), np.asarray(theirs)
        if a.shape != b.shape:
            return False
        difference = np.subtract(a, b, dtype=np.promote_types(a.dtype, np.float32))
        return bool(np.abs(difference).max(initial=0) <= tolerance)

    return agrees

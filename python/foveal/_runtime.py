"""The build and the threads."""

from typing import TypedDict

from foveal import _core


class BuildInfo(TypedDict):
    version: str
    simd: str
    jpeg: str
    cuda: str | None


def build_info() -> BuildInfo:
    """Return the version, the SIMD target in use, the JPEG library, and CUDA's version or None."""
    return _core.build_info()


def get_num_threads() -> int:
    """Return how many threads an operator may use.

    It starts as FOVEAL_NUM_THREADS or, without that, as the number of processors that the
    process's affinity and CPU quota allow.
    """
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set how many threads an operator may use. Results do not depend on it."""
    _core.set_num_threads(n)

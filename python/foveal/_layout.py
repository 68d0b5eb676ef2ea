"""Slices and copies."""

from foveal import _core
from foveal._arrays import Array

__all__ = ["contiguous"]


def contiguous(x: Array, *, out: Array | None = None) -> Array:
    """Return a fresh C-contiguous copy of any view, even of one that is contiguous already."""
    return _core.contiguous(x, out)

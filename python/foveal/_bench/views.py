"""Random chains of views, for the benchmark's sweep and for tests."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_DTYPES = ("uint8", "uint8", "int16", "float32", "float32", "float64", "complex128")


def random_bytes(rng: np.random.Generator, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Elements of any type whose bytes are random, but never make a NaN."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.frombuffer(rng.bytes(size), np.uint8) & np.uint8(0xBF)
    return np.ndarray(shape, dtype, raw)


def random_base(rng: np.random.Generator, most_bytes: int, dtype: Any = None) -> NDArray[Any]:
    """A C-contiguous array of 1 to 5 axes, some as short as an image's channels."""
    dtype = np.dtype(dtype or rng.choice(_DTYPES))
    rank = int(rng.integers(1, 6))
    is_long = rng.random(rank) < 0.65
    is_long[rng.integers(rank)] = True
    shape = np.where(is_long, 1, rng.integers(2, 9, rank))
    count = most_bytes / dtype.itemsize * 2 ** rng.uniform(-10, 0) / shape.prod()
    sizes = max(count, 1) ** rng.dirichlet(np.full(is_long.sum(), 4.0))
    if rng.random() < 0.3:
        sizes = 2 ** np.floor(np.log2(sizes))
    shape[is_long] = sizes
    return random_bytes(rng, tuple(map(int, shape)), dtype)


def random_view(rng: np.random.Generator, base: NDArray[Any]) -> NDArray[Any]:
    """One to four of select, slice, step, reverse, permute and broadcast, in turn."""
    view = base
    for _ in range(rng.integers(1, 5)):
        axis = int(rng.integers(view.ndim))
        size = view.shape[axis]
        before: tuple[Any, ...] = (slice(None),) * axis
        match rng.choice(["select", "slice", "step", "reverse", "permute", "permute", "broadcast"]):
            case "select" if view.ndim > 1:
                view = view[(*before, int(rng.integers(size)))]
            case "slice":
                start, cut = rng.integers((size + 2) // 3, size=2)
                view = view[(*before, slice(start, size - cut))]
            case "step":
                view = view[(*before, slice(None, None, rng.choice([2, 2, 3, 4, 7, -2, -3])))]
            case "reverse":
                view = np.flip(view, axis)
            case "permute":
                view = view.transpose(rng.permutation(view.ndim))
            case "broadcast" if view.nbytes <= base.nbytes:
                axis += int(rng.integers(2))
                shape = (*view.shape[:axis], int(rng.choice([2, 3, 4, 9])), *view.shape[axis:])
                view = np.broadcast_to(np.expand_dims(view, axis), shape)
    return view

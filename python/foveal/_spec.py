"""What is known of an array before it exists."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from foveal import _core
from foveal._errors import InvalidArgument, UnsupportedType
from foveal._numpy import np

Dimension: TypeAlias = int | tuple[int, int | None] | None

UNBOUNDED = 2**63 - 1


class Spec:
    """A dtype and a shape whose dimensions may be ranges.

    `shape` is a sequence of dimensions, or None for unknown rank. A dimension is an int, None or -1
    for unknown, or an inclusive range `(lo, hi)` in which `hi=None` means no bound.
    """

    __module__ = "foveal"
    __slots__ = ("_bounds", "_dtype", "_itemsize")

    def __init__(self, shape: Sequence[Dimension] | None, dtype: object = "float32") -> None:
        self._bounds = None if shape is None else _read_shape(shape)
        self._dtype, self._itemsize = _read_dtype(dtype)

    @property
    def shape(self) -> tuple[Dimension, ...] | None:
        """Each dimension as an int if it is known, None if nothing is, else `(lo, hi)`."""
        if self._bounds is None:
            return None
        return tuple(_write_dimension(lo, hi) for lo, hi in self._bounds)

    @property
    def bounds(self) -> tuple[tuple[int, int], ...] | None:
        """Every dimension as `(lo, hi)`, in which `hi` is 2**63 - 1 if there is no bound."""
        return self._bounds

    @property
    def dtype(self) -> str:
        """The dtype's name, such as "float32"."""
        return self._dtype

    @property
    def max_bytes(self) -> int | None:
        """The most memory that such an array can need, or None if that is unbounded."""
        if self._bounds is None:
            return None
        most = math.prod(hi for _, hi in self._bounds) * self._itemsize
        return most if most < UNBOUNDED else None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spec):
            return NotImplemented
        return (self._bounds, self._dtype) == (other._bounds, other._dtype)

    def __hash__(self) -> int:
        return hash((self._bounds, self._dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.shape, self._dtype)

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {self._dtype!r})"


def _read_shape(shape: object) -> tuple[tuple[int, int], ...]:
    if not isinstance(shape, Iterable) or isinstance(shape, str | bytes):
        raise UnsupportedType(f"Spec: shape must be a sequence or None, got {shape!r}")
    bounds = tuple(map(_read_dimension, shape))
    if len(bounds) > _core.MAX_RANK:
        raise InvalidArgument(
            f"Spec: shape must have at most {_core.MAX_RANK} dimensions, got {len(bounds)}"
        )
    return bounds


def _read_dimension(dimension: Any) -> tuple[int, int]:
    if dimension is None:
        return 0, UNBOUNDED
    try:
        if isinstance(dimension, tuple | list):
            lo, hi = dimension
            lo, hi = operator.index(lo), UNBOUNDED if hi is None else operator.index(hi)
        else:
            size = operator.index(dimension)
            lo, hi = (0, UNBOUNDED) if size == -1 else (size, size)
    except (TypeError, ValueError):
        raise UnsupportedType(
            f"Spec: a dimension of shape must be an int, None or (lo, hi), got {dimension!r}"
        ) from None
    if not 0 <= lo <= hi or lo > UNBOUNDED:
        raise InvalidArgument(
            f"Spec: a dimension of shape needs 0 <= lo <= hi and lo < 2**63, got {dimension!r}"
        )
    return lo, min(hi, UNBOUNDED)


def _write_dimension(lo: int, hi: int) -> Dimension:
    if lo == hi:
        return lo
    if hi < UNBOUNDED:
        return lo, hi
    return (lo, None) if lo > 0 else None


def _read_dtype(dtype: Any) -> tuple[str, int]:
    """The name and the size in bytes of a NumPy or torch dtype, or of its name."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    # torch's types that NumPy lacks.
    if isinstance(dtype, str) and dtype.startswith("float8_"):
        return dtype, 1
    if isinstance(dtype, str) and dtype in ("bfloat16", "complex32"):
        return dtype, 2 if dtype == "bfloat16" else 4
    try:
        known = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        known = None
    if dtype is None or known is None or known.hasobject:
        raise UnsupportedType(f"Spec: dtype must name a fixed-size type, got {dtype!r}")
    return (known.str if known.names else str(known)), known.itemsize

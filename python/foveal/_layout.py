"""Slices and copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from foveal import _core
from foveal._arrays import Array
from foveal._torch_route import needs_torch, through_torch


@dataclass(frozen=True)
class CopyPlan:
    """A view with as few axes as can describe it, and the kernel that copies it."""

    __module__ = "foveal"

    shape: tuple[int, ...]
    byte_strides: tuple[int, ...]
    itemsize: int
    kernel: str

    @property
    def strides(self) -> tuple[int, ...] | None:
        """In elements. None if they are not whole, as in a field of packed records."""
        if self.itemsize == 0 or any(stride % self.itemsize for stride in self.byte_strides):
            return None
        return tuple(stride // self.itemsize for stride in self.byte_strides)


class SliceArguments(TypedDict):
    """The keyword arguments of `strided_slice` that describe a slice."""

    begin: list[int]
    end: list[int]
    strides: list[int]
    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int


def contiguous(x: Array, *, out: Array | None = None) -> Array:
    """Return a fresh C-contiguous copy of any view, even of one that is contiguous already."""
    if out is None and needs_torch(x):
        return through_torch("contiguous", x)
    return _core.contiguous(x, out)


def plan_copy(x: Array) -> CopyPlan:
    """Return how `contiguous` would copy a view. Kernel names may change between releases."""
    return CopyPlan(*_core.plan_copy(x))


def strided_slice(
    x: Array,
    begin: Sequence[int] | Array,
    end: Sequence[int] | Array,
    strides: Sequence[int] | Array | None = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    out: Array | None = None,
) -> Array:
    """Return a fresh C-contiguous copy of a slice, as TensorFlow's StridedSlice does.

    Entry i is `begin[i]:end[i]:strides[i]`. Bit i of `begin_mask` or `end_mask` leaves that bound
    out. Bit i of `ellipsis_mask` makes the entry `...`, that of `new_axis_mask` makes it `None`,
    and that of `shrink_axis_mask` makes it the plain index `begin[i]`; the first of these counts.
    """
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    if out is None and needs_torch(x):
        return through_torch("strided_slice", x, begin, end, strides, *masks)
    return _core.strided_slice(x, begin, end, strides, *masks, out)


def match_strided_slice(
    base_shape: Sequence[int], shape: Sequence[int], strides: Sequence[int], offset: int = 0
) -> SliceArguments | None:
    """Return the slice of a C-contiguous base that equals a view of it, or None if no slice does.

    `strides` and `offset` count elements from the base's start. The strides of axes of size 1 are
    ignored. The slice may add axes but never reshapes the base.
    """
    return _core.match_strided_slice(base_shape, shape, strides, offset)

"""`copy_`, through which `to`, `contiguous`, `clone` and assignment all move their elements."""

import math
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._errors import Error
from foveal._layout import SliceArguments
from foveal._takeover import counter
from foveal._torch_private import untraced
from foveal.torch._device.host import base_shape, is_on_device, on_host, profiled

_SLICE = "foveal::strided_slice"
_PLANNER = "foveal::contiguous"


@untraced
def copy_(target: Tensor, source: Any, non_blocking: bool = False) -> Tensor:
    with torch._C.DisableTorchFunction():
        to = on_host(target) if is_on_device(target) else target
        if not isinstance(source, Tensor):  # torch unwraps a scalar operand on its way here.
            to.copy_(source)
        elif is_on_device(source):
            _copy(to, on_host(source), base_shape(source))
        else:
            _copy(to, source, None)
    return target


def _copy(to: Tensor, source: Tensor, base: list[int] | None) -> None:
    """`base` is the recorded shape of the source's allocation, if that is on the device."""
    objection = _objection(to, source)
    if objection is None:
        try:
            return _lower(to, source, base)
        except Error:  # Nothing has been written.
            objection = "overlap, or too many dimensions"
    counter(_PLANNER).decline(objection)
    to.copy_(source)


def _objection(to: Tensor, source: Tensor) -> str | None:
    if to.dtype is not source.dtype:
        return "a change of dtype"
    if to.shape != source.shape:
        return "a broadcast"
    if not (to.is_cpu and source.is_cpu) or source.is_quantized or source.layout != to.layout:
        return "another device or layout"
    if any(x.is_conj() or x.is_neg() or x._is_zerotensor() for x in (to, source)):
        return "conjugate, negative or zero view"
    return None


def _lower(to: Tensor, source: Tensor, base: list[int] | None) -> None:
    start = perf_counter()
    if base is not None and (sliced := _as_slice(source, base)):
        name = _SLICE
        whole, arguments = sliced
        with profiled(name):
            _core.strided_slice(whole, **arguments, out=to)
    else:
        name = _PLANNER
        with profiled(name):
            _core.contiguous(source, to)
    counter(name).serve(perf_counter() - start)


def _as_slice(view: Tensor, base: list[int]) -> tuple[Tensor, SliceArguments] | None:
    """The view's whole allocation and the slice that cuts the view from it, if one does."""
    allocated = view.untyped_storage().nbytes() // view.element_size()
    if view.numel() == allocated and view.is_contiguous():
        return None  # There is nothing to cut.
    if math.prod(base) != allocated:
        base = [allocated]  # Made as a bare storage, or viewed as another dtype.
    arguments = _core.match_strided_slice(base, view.shape, view.stride(), view.storage_offset())
    if arguments is None:
        return None
    return view.as_strided([allocated], [1], 0).view(base), arguments

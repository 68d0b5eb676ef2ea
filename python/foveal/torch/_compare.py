"""Judges a result of ours against the original's."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from foveal._takeover import Comparison, worst_of

# What a float may be off by, beyond a multiple of torch's own error: a share of the data's range,
# and at most a share of the values near it, so that one huge value excuses only its neighbours.
_RANGE_SHARE = 1e-6
_NEARBY_SHARE = 1e-5
_NEIGHBOURS = 32
# The largest relative errors of torch's that still count as rounding: for all elements, and for
# the one that has it, which may be a long sum.
_MOST_ROUNDING = 3e-4
_MOST_ACCUMULATED = 1e-2
# Enough values to find a typical one among.
_SAMPLES = 4093


def compare_exactly(ours: Any, theirs: Any) -> Comparison:
    """For indices, copies and pixels: tensors and numbers, in any nesting of lists and tuples."""
    our_parts, their_parts = list(_leaves(ours)), list(_leaves(theirs))
    if len(our_parts) != len(their_parts):
        return Comparison(math.inf, f"gave {len(our_parts)} results for {len(their_parts)}")
    return worst_of(map(_compare_leaves, our_parts, their_parts))


def compare_closely(ours: Tensor, single: Tensor, data: Tensor) -> Comparison | None:
    """A pass, if no element is off by more than `compare_floats` allows at the least.

    That is the usual case, and takes a small part of its time and memory.
    """
    if ours.shape != single.shape:
        return None
    gap = _largest(ours - single)
    typical = max(typical_size(single), typical_size(data))
    least = min(_RANGE_SHARE * max(_range(single), _range(data)), _NEARBY_SHARE * typical)
    return Comparison(gap) if gap <= least else None


def compare_floats(ours: Tensor, single: Tensor, double: Tensor, data: Tensor) -> Comparison:
    """Element by element, given the original's result in at least float32, and in float64.

    `data` holds the values that were interpolated or summed.
    """
    if ours.shape != single.shape:
        return Comparison(math.inf, f"gave shape {tuple(ours.shape)} for {tuple(single.shape)}")
    rounded = single.to(ours.dtype)
    finite = ours.isfinite() & rounded.isfinite() & double.isfinite()
    if not ours[~finite].allclose(rounded[~finite], rtol=1e-3, equal_nan=True):
        return Comparison(math.inf, "gave other non-finite values than the original")
    if not finite.any():
        return Comparison()
    values, single, double = (part[finite].double() for part in (ours, single, double))
    allowed = _allowed_differences(single, double, data)
    if ours.element_size() < 4:
        half = torch.finfo(ours.dtype)
        allowed += half.eps * single.abs().clamp(min=half.tiny)
    gaps = (values - single).abs()
    wrong = gaps > allowed
    if not wrong.any():
        return Comparison(_largest(gaps))
    worst = (gaps - allowed).argmax()
    index = tuple(finite.nonzero()[worst].tolist())
    return Comparison(
        _largest(gaps),
        f"gave {values[worst]:.7g} for {single[worst]:.7g} at {index}, where {allowed[worst]:.3g} "
        f"is allowed; {int(wrong.sum())} of {wrong.numel()} elements differ",
    )


def _allowed_differences(single: Tensor, double: Tensor, data: Tensor) -> Tensor:
    """For each element of a flat result, how far rounding can take it from the original's."""
    size = _largest_nearby(single.abs()) + max(typical_size(single), typical_size(data))
    error = (single - double).abs()
    # Where float32 and float64 fall on two sides of a jump, their distance is not rounding.
    rounding = error.where(error <= _MOST_ROUNDING * size, 0)
    own = error.where(error <= _MOST_ACCUMULATED * double.abs(), rounding)
    anywhere = 3 * _largest(rounding) + _RANGE_SHARE * max(_range(single), _range(data))
    nearby = 8 * _largest_nearby(rounding) + _NEARBY_SHARE * size
    return nearby.clamp(max=anywhere).maximum(3 * own)


def compare_metadata(ours: Tensor, theirs: Tensor) -> Comparison:
    mine, original = _metadata(ours), _metadata(theirs)
    return Comparison() if mine == original else Comparison(math.inf, f"gave {mine} for {original}")


def typical_size(values: Tensor) -> float:
    """The median magnitude, apart from zeros."""
    values = values.flatten()
    some = _sample_of(values)
    if values.is_floating_point() and not (some.isfinite() & (some != 0)).all():
        some = _sample_of(values[values.isfinite() & (values != 0)])
    return float(some.double().abs().median()) if some.numel() else 0.0


def _sample_of(values: Tensor) -> Tensor:
    return values[:: len(values) // _SAMPLES + 1]


def _leaves(result: Any) -> Iterator[Any]:
    if isinstance(result, list | tuple):
        for part in result:
            yield from _leaves(part)
    else:
        yield result


def _compare_leaves(ours: Any, theirs: Any) -> Comparison:
    if not (isinstance(ours, Tensor) and isinstance(theirs, Tensor)):
        if type(ours) is type(theirs) and ours == theirs:
            return Comparison()
        return Comparison(math.inf, f"gave {reprlib.repr(ours)} for {reprlib.repr(theirs)}")
    metadata = compare_metadata(ours, theirs)
    if metadata.problem or torch.equal(_bytes(ours), _bytes(theirs)):
        return metadata
    wide = torch.complex128 if ours.is_complex() else torch.float64
    gaps = (ours.to(wide) - theirs.to(wide)).abs().nan_to_num(nan=0, posinf=math.inf)
    if ours.is_floating_point():
        # What a NaN holds besides is nobody's promise.
        if not gaps.any() and torch.equal(ours.isnan(), theirs.isnan()):
            return Comparison()
        gaps[ours.isnan() != theirs.isnan()] = math.inf
    return Comparison(_largest(gaps), f"differs from the original by up to {_largest(gaps):.3g}")


def _metadata(tensor: Tensor) -> str:
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    strides = tuple(stride for size, stride in steps if size > 1 and tensor.numel() > 0)
    return f"{tensor.dtype} of shape {tuple(tensor.shape)} and strides {strides}"


def _bytes(tensor: Tensor) -> Tensor:
    return (
        torch.empty_like(tensor, memory_format=torch.contiguous_format)
        .copy_(tensor)
        .view(-1)
        .view(torch.uint8)
    )


def _largest(values: Tensor) -> float:
    return float(values.abs().max()) if values.numel() else 0.0


def _largest_nearby(values: Tensor) -> Tensor:
    """In each one's own group of neighbours, and in the groups before and after it."""
    groups = F.pad(values, (0, -len(values) % _NEIGHBOURS)).view(-1, _NEIGHBOURS).amax(1)
    widened = F.max_pool1d(groups[None], 3, stride=1, padding=1)[0]
    return widened.repeat_interleave(_NEIGHBOURS)[: len(values)]


def _range(values: Tensor) -> float:
    """Of the finite ones. Zero counts, as the value outside an image."""
    values = values.nan_to_num(0, 0, 0)
    return max(float(values.max()), 0) - min(float(values.min()), 0) if values.numel() else 0.0

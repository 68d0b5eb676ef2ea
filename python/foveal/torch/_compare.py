"""Judges a result of ours against the original's."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from foveal._takeover import Comparison, worst_of

# The part of the data's range that a float result may be off by, beyond twice torch's own error.
_RANGE_SHARE = 1e-6


def compare_exactly(ours: Any, theirs: Any) -> Comparison:
    """For indices, copies and pixels: tensors and numbers, in any nesting of lists and tuples."""
    our_parts, their_parts = list(_leaves(ours)), list(_leaves(theirs))
    if len(our_parts) != len(their_parts):
        return Comparison(math.inf, f"gave {len(our_parts)} results for {len(their_parts)}")
    return worst_of(map(_compare_leaves, our_parts, their_parts))


def compare_floats(ours: Tensor, single: Tensor, double: Tensor, data: Tensor) -> Comparison:
    """The accuracy rule, given the original's result in at least float32, and in float64.

    `data` holds the values that were interpolated or summed.
    """
    if ours.shape != single.shape:
        return Comparison(math.inf, f"gave shape {tuple(ours.shape)} for {tuple(single.shape)}")
    rounded = single.to(ours.dtype)
    finite = ours.isfinite() & rounded.isfinite() & double.isfinite()
    if not ours[~finite].allclose(rounded[~finite], rtol=1e-3, equal_nan=True):
        return Comparison(math.inf, "gave other non-finite values than the original")
    values, single, double = (part[finite].double() for part in (ours, single, double))
    scale = max(_range(double), _range(data[data.isfinite()]))
    allowed = 2 * _largest(single - double) + _RANGE_SHARE * scale
    if ours.element_size() < 4:
        allowed += torch.finfo(ours.dtype).eps * _largest(double)
    error, difference = _largest(values - double), _largest(values - single)
    if error <= allowed:
        return Comparison(difference)
    return Comparison(difference, f"is {error:.3g} from float64, where {allowed:.3g} is allowed")


def compare_metadata(ours: Tensor, theirs: Tensor) -> Comparison:
    mine, original = _metadata(ours), _metadata(theirs)
    return Comparison() if mine == original else Comparison(math.inf, f"gave {mine} for {original}")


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


def _range(values: Tensor) -> float:
    """Zero counts, as the value outside an image."""
    return max(float(values.max()), 0) - min(float(values.min()), 0) if values.numel() else 0.0

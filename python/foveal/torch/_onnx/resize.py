"""Resizing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import foveal
from foveal import _pillow
from foveal.torch._onnx.graph import DOUBLE, FLOAT, INT64, Graph, Size, Value, spatial_shape

__all__ = ["resize"]

# Pillow's weights have 22 fractional bits.
_ONE = 2**22


def resize(
    graph: Graph,
    input: Value,
    size: Sequence[Size],
    mode: str,
    antialias: bool,
    layout: str,
    output_layout: str | None,
    pass_order: str | None,
    align_corners: bool,
) -> Value:
    if mode not in ("nearest", "bilinear", "bicubic"):
        graph.refuse(f"mode {mode!r}")
    if mode == "nearest":
        real = DOUBLE if input.dtype == DOUBLE else FLOAT
        picked = _pick(graph, graph.reordered(input, input.rank, layout), size, real)
        return graph.laid_out(picked, input.rank, output_layout or layout)
    if antialias and align_corners:
        graph.refuse("align_corners with antialias")
    if len(size) == 3 and mode == "bicubic":
        graph.refuse("mode 'bicubic' in 3-D")
    image = graph.channels_first(input, layout)
    if antialias and input.dtype.numpy() == np.uint8:
        image = _blend_as_pillow(graph, image, spatial_shape(input, layout), size, mode, pass_order)
    else:
        image = _blend(graph, image, size, mode, antialias, align_corners)
    return graph.stored_like(input, image, output_layout or layout)


def _pick(graph: Graph, image: Value, size: Sequence[Size], real: Any) -> Value:
    """Resize would not always take torch's pixel where a centre lies between two."""
    is_small = graph.LessOrEqual(graph.ReduceSum(graph.sizes(*size)), 128 if len(size) == 2 else 0)
    half = graph.constant(0.5, DOUBLE)
    for axis, outputs in enumerate(size, 2):
        inputs = graph.length(image, axis)
        steps = graph.Cast(inputs, to=DOUBLE) / graph.Cast(graph.sizes(outputs), to=DOUBLE)
        indices = graph.Cast(graph.count_to(outputs), to=DOUBLE) + half
        # The arithmetic of torch's two kernels, for small and for other results.
        products = indices * _rounded(graph, steps, FLOAT)
        positions = _rounded(graph, indices * _rounded(graph, steps, real) - half, real)
        centres = _rounded(graph, graph.Where(is_small, products, positions + half), FLOAT)
        image = graph.Gather(image, graph.Min(graph.Cast(centres, to=INT64), inputs - 1), axis=axis)
    return image


def _rounded(graph: Graph, doubles: Value, dtype: Any) -> Value:
    return graph.Cast(graph.Cast(doubles, to=dtype), to=DOUBLE)


def _blend(
    graph: Graph, image: Value, size: Sequence[Size], mode: str, antialias: bool, aligned: bool
) -> Value:
    return graph.Resize(
        graph.Cast(image, to=FLOAT),  # ONNX Runtime has no kernel for float64.
        None,
        None,
        graph.Concat(graph.Shape(image, end=2), graph.sizes(*size), axis=0),
        mode="linear" if mode == "bilinear" else "cubic",
        coordinate_transformation_mode="align_corners" if aligned else "half_pixel",
        antialias=int(antialias),
        exclude_outside=int(antialias),
        cubic_coeff_a=-0.5 if antialias else -0.75,
    )


def _blend_as_pillow(
    graph: Graph,
    image: Value,
    old: Sequence[Any],
    new: Sequence[Size],
    mode: Any,
    pass_order: str | None,
) -> Value:
    """Each pass is a product with the matrix of Pillow's weights, which float64 holds exactly."""
    if not all(isinstance(length, int) for length in (*old, *new)):
        graph.refuse("antialiased uint8 with a dynamic height or width")
    dims = len(new)
    axes = list(reversed(range(dims)))
    if _is_vertical_first(pass_order or _pillow.pass_order(), *old[-2:], *new[-2:]):
        axes[:2] = axes[1::-1]
    image = graph.Cast(image, to=DOUBLE)
    half, black, white = (graph.constant(x, DOUBLE) for x in (0.5, 0, 255))
    for axis in (axis for axis in axes if old[axis] != new[axis]):
        weights = foveal.resize(np.eye(old[axis])[None, None], (old[axis], new[axis]), mode)[0, 0]
        fixed = np.trunc(weights * _ONE + np.copysign(0.5, weights)) / _ONE
        swap = list(range(dims + 2))
        swap[axis + 2], swap[-1] = swap[-1], swap[axis + 2]
        sums = graph.MatMul(graph.Transpose(image, perm=swap), graph.constant(fixed, DOUBLE))
        image = graph.Transpose(graph.Clip(graph.Floor(sums + half), black, white), perm=swap)
    return graph.Cast(image, to=FLOAT)


def _is_vertical_first(
    order: str, height: int, width: int, new_height: int, new_width: int
) -> bool:
    if order == "pillow_12":
        return new_height < height and height > 100 * width
    return order == "pillow_13" and height - new_height > max(2 * (width - new_width), 0)

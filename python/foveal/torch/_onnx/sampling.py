"""grid_sample, affine_grid and the warps."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from foveal.torch._onnx.graph import DOUBLE, Graph, Size, Value, real_dtype

__all__ = ["affine_grid", "grid_sample", "warp_affine", "warp_flow", "warp_perspective"]

# GridSample's modes since opset 20.
_MODES = {"nearest": "nearest", "bilinear": "linear", "bicubic": "cubic"}


def grid_sample(graph: Graph, input: Value, grid: Value, coordinates: str, **options: Any) -> Value:
    positions = graph.Cast(grid, to=real_dtype(grid))
    return _sample(graph, input, positions, in_pixels=coordinates == "pixel", **options)


def affine_grid(graph: Graph, theta: Value, size: Sequence[Size], align_corners: bool) -> Value:
    # AffineGrid itself would need opset 20.
    centres = _normalized(graph, _pixels(graph, size[2:]), graph.sizes(*size[:1:-1]), align_corners)
    matrix = graph.Cast(theta, to=DOUBLE)
    dtype = DOUBLE if theta.dtype.is_integer() else theta.dtype
    return graph.Cast(_transform(graph, matrix, centres, size[2:]), to=dtype)


def warp_flow(graph: Graph, input: Value, flow: Value, **options: Any) -> Value:
    size = [graph.length(flow, axis) for axis in range(1, flow.rank - 1)]
    dtype = real_dtype(flow)
    positions = graph.Cast(_pixels(graph, size), to=dtype) + graph.Cast(flow, to=dtype)
    return _sample(graph, input, positions, **options)


def warp_affine(
    graph: Graph, input: Value, matrix: Value, size: Sequence[Size], inverse: bool, **options: Any
) -> Value:
    matrices = graph.Cast(matrix, to=DOUBLE)
    if not inverse:
        dims = len(size)
        linear = graph.columns(matrices, 0, dims)
        if dims == 2:  # It is padded to 3x3 by the identity.
            padded = graph.Pad(linear, [0, 0, 1, 1], None, [-2, -1])
            linear = padded + graph.constant(np.diag([0, 0, 1]), DOUBLE)
        linear = graph.Slice(_invert(graph, linear), [0, 0], [dims, dims], [-2, -1])
        shift = graph.Neg(graph.MatMul(linear, graph.columns(matrices, dims)))
        matrices = graph.Concat(linear, shift, axis=-1)
    positions = _transform(graph, matrices, _pixels(graph, size), size)
    return _sample(graph, input, _for_each_image(graph, input, positions), **options)


def warp_perspective(
    graph: Graph, input: Value, matrix: Value, size: Sequence[Size], inverse: bool, **options: Any
) -> Value:
    matrices = graph.Cast(matrix, to=DOUBLE)
    matrices = matrices if inverse else _invert(graph, matrices)
    points = _transform(graph, matrices, _pixels(graph, size), size)
    positions = graph.columns(points, 0, 2) / graph.columns(points, 2)
    return _sample(graph, input, _for_each_image(graph, input, positions), **options)


def _pixels(graph: Graph, size: Sequence[Size]) -> Value:
    """Each pixel's own position, as float64 [*size, dims]."""
    dims = len(size)
    terms = []
    for axis, length in enumerate(size):
        indices = graph.Cast(graph.count_to(length), to=DOUBLE)
        along_axis = graph.Reshape(indices, [-1] + [1] * (dims - axis))
        terms.append(along_axis * graph.constant(np.eye(dims)[dims - 1 - axis], DOUBLE))
    return functools.reduce(graph.Add, terms)


def _normalized(graph: Graph, positions: Value, lengths: Value, align_corners: bool) -> Value:
    last = lengths - 1
    extents = graph.Max(last, 1) if align_corners else lengths
    return (positions + positions - graph.Cast(last, to=DOUBLE)) / graph.Cast(extents, to=DOUBLE)


def _transform(graph: Graph, matrices: Value, points: Value, size: Sequence[Size]) -> Value:
    """[N or 1, *size, rows], from one or N matrices of [rows, dims + 1]."""
    dims = len(size)
    rows = graph.length(matrices, -2)
    stack = graph.Transpose(
        graph.Reshape(matrices, graph.sizes(-1, rows, dims + 1)), perm=[0, 2, 1]
    )
    flat = graph.MatMul(graph.Reshape(points, [-1, dims]), graph.Slice(stack, [0], [dims], [1]))
    return graph.Reshape(flat + graph.Gather(stack, [dims], axis=1), graph.sizes(-1, *size, rows))


def _invert(graph: Graph, matrices: Value) -> Value:
    """Of [..., 3, 3], by cofactors."""

    def shifted(rows: int, columns: int) -> Value:
        by_rows = graph.Gather(matrices, [(i + rows) % 3 for i in range(3)], axis=-2)
        return graph.Gather(by_rows, [(i + columns) % 3 for i in range(3)], axis=-1)

    cofactors = shifted(1, 1) * shifted(2, 2) - shifted(1, 2) * shifted(2, 1)
    determinants = graph.ReduceSum(matrices * cofactors, [-1])
    return graph.Transpose(graph.Reshape(cofactors / determinants, [-1, 3, 3]), perm=[0, 2, 1])


def _for_each_image(graph: Graph, input: Value, positions: Value) -> Value:
    return graph.Expand(positions, graph.sizes(graph.length(input, 0), *[1] * (input.rank - 1)))


def _sample(
    graph: Graph,
    input: Value,
    positions: Value,
    mode: str,
    padding_mode: str,
    layout: str,
    output_layout: str | None,
    align_corners: bool = False,
    in_pixels: bool = True,
    fill: float | Sequence[float] = 0,
) -> Value:
    dims = input.rank - 2
    if dims == 3 and graph.opset < 20:
        graph.refuse("a 5-D input, before opset 20,")
    if dims == 3 and mode == "bicubic":
        graph.refuse("mode 'bicubic' in 3-D")
    dtype = real_dtype(input)
    image = graph.channels_first(input, layout)
    if in_pixels:
        positions = graph.Cast(positions, to=DOUBLE)
        # In pixels it only moves the mirrors, and would lose a position on an axis of one pixel.
        align_corners = align_corners and padding_mode == "reflection"
        if mode == "nearest":  # Normalising would move a position that lies between two pixels.
            positions = graph.Round(positions)
        lengths = graph.Gather(graph.Shape(image), [-1, -2, -3][:dims])
        positions = _normalized(graph, positions, lengths, align_corners)
    grid = graph.Cast(positions, to=dtype)

    def sample(image: Value) -> Value:
        return graph.GridSample(
            image,
            grid,
            mode=_MODES[mode] if graph.opset >= 20 else mode,
            padding_mode=padding_mode,
            align_corners=int(align_corners),
        )

    result = sample(image)
    if padding_mode == "zeros" and np.any(fill):
        shape = graph.Shape(graph.Slice(image, [0], [1], [1]))
        ones = graph.Expand(graph.constant(1, dtype), shape)
        fills = graph.constant(_as_stored(graph, fill, input).reshape(-1, *[1] * dims), dtype)
        result = result + (graph.constant(1, dtype) - sample(ones)) * fills
    return graph.stored_like(input, result, output_layout or layout)


def _as_stored(graph: Graph, fill: float | Sequence[float], input: Value) -> Any:
    values, dtype = np.asarray(fill, np.float64), input.dtype.numpy()
    if not np.isfinite(values).all():
        graph.refuse("a fill that is not finite")
    if input.dtype.is_integer():
        values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)

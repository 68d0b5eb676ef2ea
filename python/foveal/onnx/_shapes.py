"""ONNX's operators by foveal's shape functions. Each gives its output's shape, or None."""

from collections.abc import Callable, Sequence
from typing import Any

import foveal
from foveal._errors import InvalidArgument
from foveal._spec import UNBOUNDED, Spec
from foveal.onnx._contents import known
from foveal.onnx._disputed import is_disputed
from foveal.onnx._facts import ANY_INTEGER, Node, Range, to_ranges, to_spec

Shape = list[Range] | None


def slice_axes(rank: int, axes: Sequence[int] | None, *indices: Sequence[Any] | None) -> list[int]:
    """Slice's axes, counted from the front, once they and the index lists have been checked."""
    lengths = [len(values) for values in (*indices, axes) if values is not None]
    if len(set(lengths)) > 1:
        raise InvalidArgument(
            f"Slice: starts, ends, steps and axes must have one length, got {lengths}"
        )
    given = list(range(lengths[0]) if axes is None else axes)
    wrapped = [axis + rank if axis < 0 else axis for axis in given]
    if len(set(wrapped)) < len(wrapped) or not all(0 <= axis < rank for axis in wrapped):
        raise InvalidArgument(f"Slice: axes must be distinct axes of {rank}-D data, got {given}")
    return wrapped


def _infer(op: str, *arguments: Any, **attributes: Any) -> list[Range]:
    return to_ranges(foveal.infer(op, *arguments, **attributes)) or []


def _slice(node: Node) -> Shape:
    shape = node.shape(0)
    if shape is None:
        return None
    if node.facts.opset < 10:
        attributes = (node.attribute(name) for name in ("starts", "ends", "axes", "steps"))
        starts, ends, axes, steps = (None if a is None else known(a) for a in attributes)
    else:
        starts, ends, axes, steps = map(node.content, range(1, 5))
    if node.has_input(3):
        knows_axes = axes is not None and all(axis.value is not None for axis in axes)
    else:
        knows_axes = (starts, ends, steps) != (None, None, None)
    if not knows_axes:
        return [Range(0, dim.hi) for dim in shape]

    given = None if axes is None else [axis.lo for axis in axes]
    default_step = ANY_INTEGER if node.has_input(4) else Range(1, 1)
    result = list(shape)
    for i, axis in enumerate(slice_axes(len(shape), given, starts, ends, steps)):
        start, end = (values[i].value if values else None for values in (starts, ends))
        step = (steps[i] if steps else default_step).value
        result[axis] = _sliced_size(shape[axis], start, end, step)
    return result


def _sliced_size(size: Range, start: int | None, end: int | None, step: int | None) -> Range:
    if end is not None and (start, step) == (0, 1) and end >= size.hi:
        return size
    if is_disputed(end, step):
        end = None
    # ONNX moves a start that lies before the first element onto it, even when going backwards.
    reach = 0 if start is None else max(-start, 0)
    cases = [(size & Range(0, reach - 1), 0), (size & Range(reach, UNBOUNDED), start)]
    lengths = [
        _infer("strided_slice", to_spec([sizes]), [begin], [end], [step])[0]
        for sizes, begin in cases
        if sizes.lo <= sizes.hi
    ]
    return Range(min(length.lo for length in lengths), max(length.hi for length in lengths))


def _copied(inferred: Range, *sources: tuple[Shape, int]) -> Range:
    """An inferred dimension, with the symbol of the first of the inputs' axes that has one."""
    symbols = (shape[axis].symbol for shape, axis in sources if shape)
    return inferred._replace(symbol=next(filter(None, symbols), ""))


def _grid_sample(node: Node) -> Shape:
    x, grid = node.shape(0), node.shape(1)
    if len(x or grid or ()) not in (4, 5):
        return None
    batch, channels, *spatial = _infer("grid_sample", to_spec(x), to_spec(grid))
    return [
        _copied(batch, (x, 0), (grid, 0)),
        _copied(channels, (x, 1)),
        *(_copied(size, (grid, axis)) for axis, size in enumerate(spatial, 1)),
    ]


def _affine_grid(node: Node) -> Shape:
    theta, size = node.shape(0), node.content(1)
    if size is None:
        if theta is None or len(theta) != 3 or theta[1].value not in (2, 3):
            return None
        size = [ANY_INTEGER] * (theta[1].lo + 2)
    size = [Range() & value if value.hi >= 0 else value for value in size]
    if theta and size and (batch := size[0] & theta[0]).lo <= batch.hi:
        size[0] = batch
    # foveal's takes plain sizes and copies them, so any possible ones will do as a check.
    example = [min(max(value.lo, 1), value.hi) for value in size]
    coordinates = _infer("affine_grid", to_spec(theta), example)[-1]
    return [size[0], *size[2:], coordinates]


def _roi_align(node: Node) -> Shape:
    x, rois, indices = map(node.shape, range(3))
    count = (rois or [Range()])[0] & (indices or [Range()])[0]
    if count.lo > count.hi:
        raise InvalidArgument("RoiAlign: rois and batch_indices must have one length")
    size = node.attribute("output_height", 1), node.attribute("output_width", 1)
    _, channels, *spatial = _infer("roi_align", to_spec(x), to_spec([count, Range(5, 5)]), size)
    return [count, _copied(channels, (x, 1)), *spatial]


def _non_max_suppression(node: Node) -> Shape:
    limit = (node.content(2) or [ANY_INTEGER])[0] if node.has_input(2) else Range(0, 0)
    inputs: list[Spec] = [to_spec(node.shape(0)), to_spec(node.shape(1))]
    rows, columns = _infer("onnx_nms", *inputs, max(limit.hi, 0), 0.5)
    return [Range(0, rows.hi), columns]


SHAPE_FUNCTIONS: dict[str, Callable[[Node], Shape]] = {
    "AffineGrid": _affine_grid,
    "GridSample": _grid_sample,
    "NonMaxSuppression": _non_max_suppression,
    "RoiAlign": _roi_align,
    "Slice": _slice,
}

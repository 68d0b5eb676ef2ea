"""The copies."""

from collections.abc import Sequence

from foveal.torch._onnx.graph import LAST, Graph, Size, Value

__all__ = ["contiguous", "strided_slice"]


def contiguous(graph: Graph, x: Value) -> Value:
    return graph.Identity(x)


def strided_slice(
    graph: Graph,
    x: Value,
    begin: Sequence[Size],
    end: Sequence[Size],
    strides: Sequence[Size] | None,
    **masks: int,
) -> Value:
    def has(mask: str, entry: int) -> bool:
        return bool(masks[f"{mask}_mask"] >> entry & 1)

    indexed = sum(not (has("ellipsis", i) or has("new_axis", i)) for i in range(len(begin)))
    unindexed = x.rank - indexed
    axis = 0  # In x as it is so far.
    for entry, step in enumerate(strides or [1] * len(begin)):
        if has("ellipsis", entry):
            axis += unindexed
            continue
        if has("new_axis", entry):
            x = graph.Unsqueeze(x, [axis])
        elif has("shrink_axis", entry):
            x = graph.Gather(x, graph.Squeeze(graph.sizes(begin[entry])), axis=axis)
            continue
        else:
            first = None if has("begin", entry) else begin[entry]
            last = None if has("end", entry) else end[entry]
            x = _slice(graph, x, axis, first, last, step)
        axis += 1
    return graph.Identity(x)


def _slice(graph: Graph, x: Value, axis: int, begin: Size, end: Size, step: Size) -> Value:
    if not isinstance(step, int):
        graph.refuse("a stride that depends on a shape")
    if step < 0:
        # Going backwards, ONNX clamps its bounds otherwise than NumPy does.
        x = graph.Slice(x, [-1], [-LAST], [axis], [-1])
        begin, end = (_mirrored(graph, bound) for bound in (begin, end))
    bounds = graph.sizes(0 if begin is None else begin), graph.sizes(LAST if end is None else end)
    return graph.Slice(x, *bounds, [axis], [min(abs(step), LAST)])


def _mirrored(graph: Graph, bound: Size) -> Size:
    if bound is None:
        return None
    return -1 - bound if isinstance(bound, int) else graph.Sub(-1, bound)

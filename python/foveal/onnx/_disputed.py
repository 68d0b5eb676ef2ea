"""A backward Slice to the largest integer, on which the runtimes disagree.

It is empty by ONNX's specification, and runs to the first element in ONNX Runtime. Either size, if
written into the model, would change what the other runtime computes.
"""

from collections.abc import Iterator

import onnx

from foveal.onnx._contents import constant_content, tensor_content
from foveal.onnx._facts import Facts, Node, Range, subgraphs

_OPEN_ENDS = (2**31 - 1, 2**63 - 1)


def is_disputed(end: int | None, step: int | None) -> bool:
    return end in _OPEN_ENDS and (step is None or step < 0)


def disputed_ends(graph: onnx.GraphProto) -> dict[int, str]:
    """The `ends` of each such Slice with constant inputs, by its place among `all_nodes`."""
    nodes = list(all_nodes(graph))
    constants: dict[str, list[Range]] = {}
    for inner in _graphs(graph):
        for tensor in inner.initializer:
            constants.setdefault(tensor.name, []).extend(tensor_content(tensor) or ())
    for node in nodes:
        if node.op_type == "Constant":
            content = constant_content(Node(node, Facts(0)))
            constants.setdefault(node.output[0], []).extend(content or ())
    return {
        place: node.input[2]
        for place, node in enumerate(nodes)
        if node.op_type == "Slice" and len(node.input) == 5
        for end, step in zip(*(constants.get(name, ()) for name in node.input[2::2]), strict=False)
        if is_disputed(end.value, step.value)
    }


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for inner in _graphs(graph):
        yield from inner.node


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from _graphs(subgraph)

"""Follows short integer tensors through the nodes that exporters build indices and sizes from."""

import math
from collections.abc import Iterable

import onnx

from foveal.onnx._facts import ANY_INTEGER, Node, Range

_MAX_ELEMENTS = 64
_INDEX_TYPES = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)


def known(values: Iterable[int]) -> list[Range]:
    return [Range(value, value) for value in values]


def tensor_content(tensor: onnx.TensorProto) -> list[Range] | None:
    is_short = tensor.data_type in _INDEX_TYPES and math.prod(tensor.dims) <= _MAX_ELEMENTS
    if not is_short or tensor.data_location == onnx.TensorProto.EXTERNAL:
        return None
    return known(onnx.numpy_helper.to_array(tensor).ravel().tolist())


def unknown_content(shape: list[Range] | None) -> list[Range] | None:
    """As many unknown elements as a short tensor of this shape has."""
    if shape is None or any(dim.value is None for dim in shape):
        return None
    count = math.prod(dim.lo for dim in shape)
    return [ANY_INTEGER] * count if count <= _MAX_ELEMENTS else None


def output_content(node: Node) -> list[Range] | None:
    match node.proto.op_type:
        case "Constant":
            return constant_content(node)
        case "Identity" | "Reshape" | "Squeeze" | "Unsqueeze":
            return node.content(0)
        case "Cast" if node.attribute("to") == onnx.TensorProto.INT64:
            return node.content(0)
        case "Shape" if (shape := node.shape(0)) is not None:
            return shape[node.attribute("start") : node.attribute("end")]
        case "Concat" if _is_vector(node):
            parts = [node.content(index) for index in range(len(node.proto.input))]
            return None if None in parts else [value for part in parts for value in part or ()]
        case "Gather" if _is_vector(node):
            return _gather(node.content(0), node.content(1))
        case "Slice" if _is_vector(node) and not node.has_input(4):
            return _slice(node.content(0), node.content(1), node.content(2))
    return None


def _is_vector(node: Node) -> bool:
    return len(node.shape(0) or ()) == 1


def constant_content(node: Node) -> list[Range] | None:
    if (tensor := node.attribute("value")) is not None:
        return tensor_content(tensor)
    if (scalar := node.attribute("value_int")) is not None:
        return known([scalar])
    values = node.attribute("value_ints")
    return None if values is None else known(values)


def _gather(data: list[Range] | None, indices: list[Range] | None) -> list[Range] | None:
    if data is None or indices is None:
        return None
    valid = range(-len(data), len(data))
    return [data[i.lo] if i.lo == i.hi and i.lo in valid else ANY_INTEGER for i in indices]


def _slice(
    data: list[Range] | None, starts: list[Range] | None, ends: list[Range] | None
) -> list[Range] | None:
    if data is None or not starts or not ends or None in (starts[0].value, ends[0].value):
        return None
    return data[starts[0].lo : ends[0].lo]

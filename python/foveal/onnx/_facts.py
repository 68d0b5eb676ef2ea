"""What is known of the values in a graph."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import onnx

from foveal._spec import UNBOUNDED, Spec


class Range(NamedTuple):
    """An integer from lo to hi, inclusive, and the symbol that it is known to equal."""

    lo: int = 0
    hi: int = UNBOUNDED
    symbol: str = ""

    @property
    def value(self) -> int | None:
        return self.lo if self.lo == self.hi else None

    def __and__(self, other: "Range") -> "Range":
        """What both say. It has lo > hi if they contradict each other."""
        return Range(max(self.lo, other.lo), min(self.hi, other.hi), self.symbol or other.symbol)


ANY_INTEGER = Range(-UNBOUNDED - 1, UNBOUNDED)


def to_spec(shape: Sequence[Range] | None, dtype: str = "float32") -> Spec:
    return Spec(None if shape is None else [(dim.lo, dim.hi) for dim in shape], dtype)


def to_ranges(spec: Spec) -> list[Range] | None:
    return None if spec.bounds is None else [Range(*bounds) for bounds in spec.bounds]


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


@dataclass
class Facts:
    """One graph's, in front of those of the graphs around it."""

    opset: int
    shapes: ChainMap[str, list[Range] | None] = field(default_factory=ChainMap)
    # The elements of short integer tensors, in C order.
    contents: ChainMap[str, list[Range]] = field(default_factory=ChainMap)
    symbols: ChainMap[str, Range] = field(default_factory=ChainMap)

    def nested(self) -> "Facts":
        scopes = self.shapes.new_child(), self.contents.new_child(), self.symbols.new_child()
        return Facts(self.opset, *scopes)

    def read_shape(self, value: onnx.ValueInfoProto | None) -> list[Range] | None:
        if value is None or not value.type.tensor_type.HasField("shape"):
            return None
        return [self._read_dimension(dim) for dim in value.type.tensor_type.shape.dim]

    def _read_dimension(self, dim: Any) -> Range:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return Range(dim.dim_value, dim.dim_value)
        return self.symbols.get(dim.dim_param, Range())._replace(symbol=dim.dim_param)


@dataclass(frozen=True)
class Node:
    """A node with what is known of its inputs."""

    proto: onnx.NodeProto
    facts: Facts

    def has_input(self, index: int) -> bool:
        return index < len(self.proto.input) and self.proto.input[index] != ""

    def shape(self, index: int) -> list[Range] | None:
        return self.facts.shapes.get(self.proto.input[index]) if self.has_input(index) else None

    def content(self, index: int) -> list[Range] | None:
        """An integer input's elements, or None if not even their count is known."""
        return self.facts.contents.get(self.proto.input[index]) if self.has_input(index) else None

    def attribute(self, name: str, default: Any = None) -> Any:
        found = (a for a in self.proto.attribute if a.name == name)
        return next(map(onnx.helper.get_attribute_value, found), default)

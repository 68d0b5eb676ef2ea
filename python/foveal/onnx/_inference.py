"""Alternates onnx's shape inference with foveal's shape functions."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import onnx

from foveal._errors import Error, InvalidArgument, UnsupportedType
from foveal._spec import Dimension, Spec
from foveal.onnx._contents import known, output_content, tensor_content, unknown_content
from foveal.onnx._disputed import all_nodes, disputed_ends
from foveal.onnx._facts import Facts, Node, Range, subgraphs, to_ranges, to_spec
from foveal.onnx._shapes import SHAPE_FUNCTIONS

InputRanges = Mapping[str, Spec | Sequence[Dimension] | int]

_DOMAINS = ("", "ai.onnx")
_RANGES_KEY = "foveal.shape"
# How onnx names a dimension that it knows nothing about.
_PLACEHOLDER = "unk__"
# No shape depends on the elements of a tensor that has more than this.
_MAX_READ_ELEMENTS = 1024


def infer_shapes(
    model: onnx.ModelProto, input_ranges: InputRanges | None = None
) -> onnx.ModelProto:
    """Return a copy of the model with the shapes that onnx's own pass leaves unknown.

    `input_ranges` maps an input's name to a `Spec` or its shape, or a symbolic dimension's name to
    an int or `(lo, hi)`. With it, even if it is empty, the result also records the range of each
    value's shape, which `shape_ranges` reads.
    """
    if not isinstance(model, onnx.ModelProto):
        raise UnsupportedType(
            f"infer_shapes: model must be an onnx.ModelProto, got {type(model).__name__}"
        )
    if not isinstance(input_ranges, Mapping | None):
        raise UnsupportedType(f"infer_shapes: input_ranges must be a dict, got {input_ranges!r}")
    result = onnx.ModelProto()
    result.CopyFrom(model)
    symbols = _bind_inputs(result.graph, input_ranges or {})
    opset = max((o.version for o in model.opset_import if o.domain in _DOMAINS), default=0)
    # Each of onnx's passes copies the whole model several times.
    for tensor in result.graph.initializer:
        if math.prod(tensor.dims) > _MAX_READ_ELEMENTS and not _is_integer_vector(tensor):
            tensor.ClearField("raw_data")
    disputed = disputed_ends(result.graph)
    while True:
        # onnx would size these Slices if it saw their ends.
        _set_ends(result.graph, dict.fromkeys(disputed, ""))
        result = _onnx_pass(result)
        _set_ends(result.graph, disputed)
        refinement = _Refinement(result.graph, records_ranges=input_ranges is not None)
        facts = Facts(opset)
        facts.symbols.update(symbols)
        if not refinement.run(facts):
            break
    for tensor, original in zip(result.graph.initializer, model.graph.initializer, strict=True):
        tensor.CopyFrom(original)
    return result


def shape_ranges(model: onnx.ModelProto) -> dict[str, Spec]:
    """Return a `Spec` for each tensor of the main graph whose type the model records."""
    specs = {}
    for value in _values(model.graph):
        if element := value.type.tensor_type.elem_type:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
            if dtype.hasobject:
                continue
            recorded = [p.value for p in value.metadata_props if p.key == _RANGES_KEY]
            shape = json.loads(recorded[0]) if recorded else _plain_shape(value)
            specs[value.name] = Spec(shape, dtype)
    return specs


def _plain_shape(value: onnx.ValueInfoProto) -> tuple[Dimension, ...] | None:
    return to_spec(Facts(0).read_shape(value)).shape


def _is_integer_vector(tensor: onnx.TensorProto) -> bool:
    """onnx reads these whatever their length, in case they are shapes."""
    integers = onnx.TensorProto.INT32, onnx.TensorProto.INT64
    return len(tensor.dims) == 1 and tensor.data_type in integers


def _set_ends(graph: onnx.GraphProto, names: dict[int, str]) -> None:
    for place, node in enumerate(all_nodes(graph) if names else ()):
        if place in names:
            node.input[2] = names[place]


def _onnx_pass(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise InvalidArgument(f"infer_shapes: onnx refuses the model: {error}") from error


def _values(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    return [*graph.input, *graph.value_info, *graph.output]


def _dimensions(graph: onnx.GraphProto) -> Iterator[Any]:
    for value in _values(graph):
        yield from value.type.tensor_type.shape.dim
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from _dimensions(subgraph)


def _bind_inputs(graph: onnx.GraphProto, input_ranges: InputRanges) -> dict[str, Range]:
    """The range of each symbol. Dimensions that have a range and no symbol are given one."""
    inputs = {value.name: value for value in graph.input}
    named = {dim.dim_param for value in graph.input for dim in value.type.tensor_type.shape.dim}
    symbols: dict[str, Range] = {}

    def narrow(symbol: str, bounds: Range) -> None:
        both = symbols[symbol] = symbols.get(symbol, Range()) & bounds
        if both.lo > both.hi:
            raise InvalidArgument(f"infer_shapes: input_ranges leaves no size for {symbol!r}")

    for name, given in input_ranges.items():
        if name in inputs:
            for symbol, bounds in _bind_input(inputs[name], given):
                narrow(symbol, bounds)
        elif name and name in named:
            dimension: Any = given
            narrow(name, (to_ranges(Spec([dimension])) or [])[0])
        else:
            raise InvalidArgument(
                "infer_shapes: input_ranges must name inputs or their symbolic dimensions "
                f"({', '.join(sorted({*inputs, *named} - {''}))}), got {name!r}"
            )
    return symbols


def _bind_input(value: onnx.ValueInfoProto, given: Any) -> Iterator[tuple[str, Range]]:
    spec = given if isinstance(given, Spec) else Spec(given)
    ranges = to_ranges(spec)
    if ranges is None:
        return
    declared = Facts(0).read_shape(value)
    if not value.type.HasField("tensor_type") or not _agree(declared, ranges):
        raise InvalidArgument(
            f"infer_shapes: input_ranges[{value.name!r}] must fit the input's shape "
            f"{_plain_shape(value)}, got {spec.shape}"
        )
    for axis, (dim, bounds) in enumerate(zip(_dims_of_rank(value, ranges), ranges, strict=True)):
        if declared is None or declared[axis].value is None:
            dim.dim_param = dim.dim_param or f"{value.name}_dim{axis}"
            yield dim.dim_param, bounds


def _agree(declared: list[Range] | None, shape: list[Range]) -> bool:
    if declared is None:
        return True
    both = [a & b for a, b in zip(declared, shape, strict=False)]
    return len(declared) == len(shape) and all(dim.lo <= dim.hi for dim in both)


def _dims_of_rank(value: onnx.ValueInfoProto, like: list[Range]) -> Any:
    shape = value.type.tensor_type.shape
    shape.SetInParent()
    while len(shape.dim) < len(like):
        shape.dim.add()
    return shape.dim


class _Refinement:
    """One walk through a model. Ranges travel with the symbols that onnx passes between nodes."""

    def __init__(self, graph: onnx.GraphProto, *, records_ranges: bool) -> None:
        self._graph = graph
        self._records_ranges = records_ranges
        self._changed = False
        self._renamed: dict[str, str] = {}

    def run(self, facts: Facts) -> bool:
        """Whether onnx's pass has anything new to work with."""
        self._walk(self._graph, facts)
        for dim in _dimensions(self._graph):
            while dim.dim_param in self._renamed:
                dim.dim_param = self._renamed[dim.dim_param]
        return self._changed

    def _walk(self, graph: onnx.GraphProto, facts: Facts) -> None:
        values = {value.name: value for value in _values(graph)}
        for value in graph.input:
            self._learn(facts, value.name, facts.read_shape(value), None)
        for tensor in graph.initializer:
            self._learn(facts, tensor.name, known(tensor.dims), tensor_content(tensor))
        for proto in graph.node:
            for subgraph in subgraphs(proto):
                self._walk(subgraph, facts.nested())
            node = Node(proto, facts)
            for name in filter(None, proto.output):
                shape, content = facts.read_shape(values.get(name)), None
                if proto.domain in _DOMAINS:
                    shape = self._infer_node(node, values.get(name), graph is self._graph) or shape
                    content = output_content(node)
                self._learn(facts, name, shape, content)
        for value in _values(graph):
            self._record(value, facts.shapes.get(value.name))

    @staticmethod
    def _learn(
        facts: Facts, name: str, shape: list[Range] | None, content: list[Range] | None
    ) -> None:
        facts.shapes[name] = shape
        # A symbol's range comes from the value that introduces it.
        for dim in shape or ():
            if dim.symbol:
                facts.symbols.setdefault(dim.symbol, dim)
        content = unknown_content(shape) if content is None else content
        if content is not None:
            facts.contents[name] = content

    def _infer_node(
        self, node: Node, value: onnx.ValueInfoProto | None, always_runs: bool
    ) -> list[Range] | None:
        infer = SHAPE_FUNCTIONS.get(node.proto.op_type)
        if infer is None or value is None or not value.type.tensor_type.elem_type:
            return None
        # A branch may be invalid for exactly those inputs that never take it.
        with _naming(node.proto) if always_runs else contextlib.suppress(InvalidArgument):
            shape = infer(node)
            return None if shape is None else self._merge(value, shape, node.facts)
        return None

    def _merge(self, value: onnx.ValueInfoProto, shape: list[Range], facts: Facts) -> list[Range]:
        declared = facts.read_shape(value)
        if not _agree(declared, shape):
            raise InvalidArgument(
                f"{value.name!r} is declared as {to_spec(declared).shape}, "
                f"but can only be {to_spec(shape).shape}"
            )
        self._changed |= declared is None
        merged = []
        for axis, dim in enumerate(_dims_of_rank(value, shape)):
            before, ours = declared[axis] if declared else Range(), shape[axis]
            both = before & ours
            is_new = before.symbol.startswith(_PLACEHOLDER) and before.symbol not in facts.symbols
            if both.value is not None and not (dim.HasField("dim_value") and dim.dim_value >= 0):
                dim.dim_value = both.value
                self._changed = True
            elif both.value is None and ours.symbol and (is_new or not before.symbol):
                if is_new:
                    self._renamed[before.symbol] = ours.symbol
                dim.dim_param = ours.symbol
                self._changed = True
            merged.append(both._replace(symbol=dim.dim_param))
        return merged

    def _record(self, value: onnx.ValueInfoProto, shape: list[Range] | None) -> None:
        for entry in [p for p in value.metadata_props if p.key == _RANGES_KEY]:
            value.metadata_props.remove(entry)
        if self._records_ranges and shape and to_spec(shape).shape != _plain_shape(value):
            value.metadata_props.add(key=_RANGES_KEY, value=json.dumps(to_spec(shape).shape))


@contextlib.contextmanager
def _naming(node: onnx.NodeProto) -> Iterator[None]:
    try:
        yield
    except Error as error:
        name = node.name or node.output[0]
        raise type(error)(f"infer_shapes: {node.op_type} node {name!r}: {error}") from None

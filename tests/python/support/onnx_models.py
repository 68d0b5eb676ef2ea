"""Small ONNX models from their text form. Importing this needs onnx."""

import importlib
import warnings

import onnx.parser


def parse(text, opset=20):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')


def dims_of(model, name):
    """Each dimension as its value or its symbol, and None for one that onnx has made up."""
    graph = model.graph
    (value,) = {v.name: v for v in (*graph.value_info, *graph.output) if v.name == name}.values()
    if not value.type.tensor_type.HasField("shape"):
        return None
    dims = [
        d.dim_param or (d.dim_value if d.HasField("dim_value") else None)
        for d in value.type.tensor_type.shape.dim
    ]
    return [None if str(dim).startswith("unk__") else dim for dim in dims]


def node_tests(op):
    """onnx's own tests. Importing an operator's module makes them; collecting all takes long."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = importlib.import_module("onnx.backend.test.case.node")
        importlib.import_module(f"{cases.__name__}.{op.lower()}")
    return [c for c in cases._NodeTestCases if [n.op_type for n in c.model.graph.node] == [op]]


def run_in_onnxruntime(onnxruntime, model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)

"""Samples of each operator in torch's own test database, with their gradients."""

import itertools

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map

from support.device import assert_same_as_on_cpu, moved, results_and_gradients

# Uninitialised or sparse results, an argument that must be on the CPU, and CUDA's own operators.
LEFT_OUT = ("empty", "sparse", "tensor_split", "jiterator")


@pytest.mark.parametrize("dtype", [torch.float64, torch.cfloat, torch.int64], ids=str)
@pytest.mark.parametrize("op", op_db, ids=lambda op: f"{op.name}.{op.variant_test_name}")
@pytest.mark.filterwarnings("ignore")
def test_operator(op, dtype):
    if dtype not in op.supported_dtypes("cpu") or any(part in op.name for part in LEFT_OUT):
        pytest.skip()

    def call(anchor, arguments, keywords):
        def on_its_device(value):
            return anchor.device if isinstance(value, str) and value == "cpu" else value

        arguments, keywords = tree_map(on_its_device, (arguments, keywords))
        with anchor.device:
            results = op(*arguments, **keywords)
        return tree_map(lambda x: x.to(anchor.device) if torch.is_tensor(x) else x, results)

    needs_grad = dtype in op.supported_backward_dtypes("cpu") and op.supports_autograd
    samples = op.sample_inputs("cpu", dtype, requires_grad=needs_grad and dtype != torch.int64)
    compared = 0
    for sample in itertools.islice(samples, 0, 40, 8):
        arguments = torch.empty(0), (sample.input, *sample.args), sample.kwargs
        try:
            results_and_gradients(call, moved(arguments, "cpu"))
        except RuntimeError:
            continue  # It does not run on the CPU either.
        assert_same_as_on_cpu(call, *arguments, tolerance=1e-4)
        compared += 1
    if not compared:
        pytest.skip("no sample runs on the CPU")

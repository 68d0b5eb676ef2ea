"""Importing this registers the foveal device. Only tests/python/device/registered may do so."""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import foveal.torch

DEVICE = foveal.torch.register_device()
torch.set_num_threads(1)


def served():
    return {name: row["calls"] for name, row in foveal.torch.stats().items() if row["calls"]}


def moved(tree, device):
    """Copies that are leaves, and require grad where the originals do."""

    def move(x):
        return x.detach().to(device, copy=True).requires_grad_(x.requires_grad)

    return tree_map_only(torch.Tensor, move, tree)


def results_and_gradients(function, arguments):
    torch.manual_seed(0)
    results = tree_leaves(function(*arguments))
    outputs, inputs = (
        [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]
        for tree in (results, arguments)
    )
    if not (outputs and inputs):
        return results
    weights = [torch.randn(x.shape, dtype=x.dtype).to(x.device) for x in outputs]
    return [*results, *torch.autograd.grad(outputs, inputs, weights, allow_unused=True)]


def assert_same_as_on_cpu(function, *arguments, tolerance=0):
    expected = results_and_gradients(function, moved(arguments, "cpu"))
    actual = results_and_gradients(function, moved(arguments, DEVICE))
    assert all(x.device == DEVICE for x in actual if isinstance(x, torch.Tensor))
    torch.testing.assert_close(
        moved(actual, "cpu"), expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )

"""Runs the same call with and without foveal under torch."""

import torch

import foveal.torch


def outcome(call):
    """The call's result, or the exception that it raised."""
    try:
        return call()
    except Exception as error:
        return error


def both_ways(call, **options):
    """The outcome without foveal, then with it. `stats()` is of the second alone."""
    theirs = outcome(call)
    foveal.torch.reset_stats()
    with foveal.torch.enabled(**{"thresholds": False, **options}):
        return theirs, outcome(call)


def each_both_ways(calls, **options):
    """`both_ways` for calls that do not raise, with one install. `stats()` is of the latest."""
    calls = [(call, call()) for call in calls]
    with foveal.torch.enabled(**{"thresholds": False, **options}):
        for call, theirs in calls:
            foveal.torch.reset_stats()
            yield theirs, call()


def assert_unchanged(call, *, atol=0.0, raises=False, **options):
    """Values, dtypes and strides are the same installed as not, or else the error is."""
    theirs, ours = both_ways(call, **options)
    if raises:
        assert isinstance(theirs, Exception)
        assert (type(ours), _first_line(ours)) == (type(theirs), _first_line(theirs))
        return
    for result in (theirs, ours):
        if isinstance(result, Exception):
            raise result
    assert_same(ours, theirs, atol=atol)


def assert_same_outcome(call, **options):
    """For a call that raises in some releases only."""
    assert_unchanged(call, raises=isinstance(outcome(call), Exception), **options)


def assert_same(ours, theirs, *, atol=0.0):
    torch.testing.assert_close(
        ours, theirs, rtol=atol, atol=atol, equal_nan=True, check_stride=True
    )


def served(operator):
    return foveal.torch.stats()[operator]["calls"]


def reasons(operator):
    return foveal.torch.stats()[operator]["reasons"]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def random_boxes(count, dtype=torch.float32, side=100):
    corners = torch.rand(count, 2, dtype=dtype) * side
    return torch.cat([corners, corners + 2 + torch.rand(count, 2, dtype=dtype) * side / 3], dim=1)


def random_rois(count, batch_size, dtype=torch.float32, side=20):
    images = torch.randint(batch_size, (count, 1)).to(dtype)
    return torch.cat([images, random_boxes(count, dtype, side) - 2], dim=1)


def gradients(function, *inputs):
    """The result, and the gradients of a fixed weighted sum of it."""
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    result = function(*inputs)
    weights = torch.linspace(-1, 1, result.numel(), dtype=result.dtype).view(result.shape)
    return result.detach(), *torch.autograd.grad(result, inputs, weights)


def _first_line(error):
    return str(error).partition("\n")[0]

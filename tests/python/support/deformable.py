"""References for the deformable operators, and the accuracy rule."""

import torch
import torch.nn.functional as F

from foveal.torch._compare import compare_floats


def attention_by_grid_sample(value, levels, locations, weights):
    batch, _, heads, channels = value.shape
    total = 0
    for level, pixels in enumerate(value.split([h * w for h, w in levels], 1)):
        maps = pixels.permute(0, 2, 3, 1).reshape(batch * heads, channels, *levels[level])
        grid = 2 * locations[:, :, :, level].transpose(1, 2).flatten(0, 1) - 1
        samples = F.grid_sample(maps, grid, align_corners=False).unflatten(0, (batch, heads))
        total = total + torch.einsum("bhcqp,bqhp->bqhc", samples, weights[:, :, :, level])
    return total.flatten(2)


def with_gradients(function, inputs, dtype=None):
    """The result, and each input's gradient for a fixed weighted sum of it."""
    inputs = [x.detach().to(dtype or x.dtype).requires_grad_() for x in inputs]
    result = function(*inputs)
    factors = torch.randint(-8, 9, result.shape, generator=torch.Generator().manual_seed(0)) / 8
    return result.detach(), *torch.autograd.grad(result, inputs, factors.to(result.dtype))


def assert_accurate(ours, reference, inputs):
    """No further from float64 than twice the reference's float32 is, plus 1e-6 of the range."""
    results = zip(
        with_gradients(ours, inputs),
        with_gradients(reference, inputs, torch.float32),
        with_gradients(reference, inputs, torch.float64),
        strict=True,
    )
    for index, (mine, single, double) in enumerate(results):
        assert mine.dtype == inputs[max(index - 1, 0)].dtype
        if mine.dtype == torch.float64:
            torch.testing.assert_close(mine, double, rtol=1e-11, atol=1e-11, equal_nan=True)
        else:
            assert compare_floats(mine, single, double, double).problem is None, index

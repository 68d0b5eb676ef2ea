"""Runs one call on both back ends."""

import pytest

import foveal

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif(
    foveal.build_info()["cuda"] is None or not torch.cuda.is_available(),
    reason="needs a GPU and a build with FOVEAL_CUDA=ON; `make gpu-check` makes one",
)

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


def to_gpu(value):
    """With the same strides and offset, which `cuda()` would not keep."""
    if isinstance(value, list):
        return [to_gpu(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    memory = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).cuda()
    return memory.as_strided(value.shape, value.stride(), value.storage_offset())


def on_both(function, *arguments, **options):
    """The GPU's result and the CPU's."""
    on_gpu = {name: to_gpu(value) for name, value in options.items()}
    return function(*map(to_gpu, arguments), **on_gpu), function(*arguments, **options)


def assert_equal(gpu, cpu):
    assert gpu.is_cuda
    torch.testing.assert_close(gpu.cpu(), cpu, rtol=0, atol=0, equal_nan=True)


def assert_close(gpu, cpu):
    """To a few units in the last place of the largest value, or to one level of an integer."""
    assert gpu.is_cuda
    assert gpu.dtype == cpu.dtype
    tolerance = 1
    if cpu.is_floating_point():
        unit = {torch.float16: 2**-9, torch.bfloat16: 2**-6}.get(cpu.dtype, 1e-5)
        tolerance = unit * max(1, cpu.abs().max().item() if cpu.numel() else 0)
    torch.testing.assert_close(gpu.cpu().double(), cpu.double(), rtol=0, atol=tolerance)


def gradients(function, *inputs):
    """Of a fixed weighted sum of the result, by each input."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    result = function(*leaves)
    weights = torch.rand(result.shape, generator=torch.Generator().manual_seed(1)) - 0.5
    return torch.autograd.grad(result, leaves, weights.to(result))

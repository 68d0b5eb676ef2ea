"""Deformable convolution against torchvision, and deformable attention against torch's sampling."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import foveal
from foveal._bench.workload import Case, Peer, Settings, Target, Workload, needed_module

_LEVELS = [(48, 64), (24, 32), (12, 16), (6, 8)]


def workloads(settings: Settings) -> Iterator[Workload]:
    convolution, attention = "deform_conv2d, 2x64x64x64", "deformable_attention, 4,080 queries"
    yield Workload(convolution, partial(_convolution, settings, False, 4))
    yield Workload(f"{convolution}, with backward", partial(_convolution, settings, True, 8))
    yield Workload(attention, partial(_attention, settings, False, 15))
    yield Workload(f"{attention}, with backward", partial(_attention, settings, True, None))


def _convolution(settings: Settings, backward: bool, target: float) -> Case:
    torch, torchvision = needed_module("torch", settings), needed_module("torchvision", settings)
    torch.manual_seed(0)
    shapes = (2, 64, 64, 64), (2, 18, 64, 64), (64, 64, 3, 3), (2, 9, 64, 64)
    inputs = [torch.randn(shape, requires_grad=backward) for shape in shapes]

    def run(function: Callable[..., Any]) -> Any:
        return _step(torch, function(*inputs[:3], padding=1, mask=inputs[3]), inputs)

    theirs = Peer("torchvision", partial(run, torchvision.ops.deform_conv2d), _agree)
    return Case(partial(run, foveal.deform_conv2d), [theirs], [Target(target, (theirs.name,))])


def _attention(settings: Settings, backward: bool, target: float | None) -> Case:
    torch = needed_module("torch", settings)
    torch.manual_seed(0)
    sizes = [height * width for height, width in _LEVELS]
    count = sum(sizes)
    locations = torch.rand(1, count, 1, 1, 1, 2) + 0.04 * torch.randn(1, count, 8, 4, 4, 2)
    value, weights = torch.randn(1, count, 8, 32), torch.rand(1, count, 8, 4, 4)
    inputs = [x.requires_grad_(backward) for x in (value, locations, weights)]

    def with_grid_sample() -> Any:
        maps = value[0].permute(1, 2, 0).split(sizes, 2)
        grids = (2 * locations[0] - 1).permute(2, 1, 0, 3, 4)
        sample = partial(torch.nn.functional.grid_sample, align_corners=False)
        samples = [
            sample(pixels.unflatten(2, size).contiguous(), grid)
            for pixels, size, grid in zip(maps, _LEVELS, grids, strict=True)
        ]
        sums = (torch.cat(samples, 3) * weights[0].flatten(2).transpose(0, 1)[:, None]).sum(3)
        return _step(torch, sums.flatten(0, 1).T.contiguous()[None], inputs)

    def fused() -> Any:
        return _step(torch, foveal.deformable_attention(value, _LEVELS, locations, weights), inputs)

    targets = [Target(target, ("torch",))] if target else []
    return Case(fused, [Peer("torch", with_grid_sample, _agree)], targets)


def _step(torch: Any, result: Any, inputs: list[Any]) -> Any:
    return torch.autograd.grad(result.square().sum(), inputs) if result.requires_grad else [result]


def _agree(ours: Any, theirs: Any) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all((a - b).abs().max() <= 1e-4 * b.abs().max() for a, b in pairs)

"""The rows of the GPU benchmark. Every tensor is on the card already."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
import torchvision.transforms.v2
from torch import Tensor

import foveal
from foveal import _core
from foveal._bench import scenes


@dataclass(frozen=True)
class Row:
    name: str
    ours: Callable[[], Any]
    # The same work by torch or torchvision, which is also the reference.
    theirs: Callable[[], Any]
    # The largest difference that is allowed, as a share of the largest value.
    tolerance: float = 0.0
    # The least speed-up over `yardstick`, or over `theirs` if there is none.
    target: float | None = None
    yardstick: Callable[[], Any] | None = None
    # The operator of the dispatcher that `theirs` calls, if install() can take it over.
    operator: str | None = None
    # In place of `tolerance`, the largest difference itself. It broadcasts over the result.
    absolute_tolerance: Tensor | None = None


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    for family in (_suppression, _sampling, _warps, _roi_align, _copies, _loading):
        yield from family()


def _random(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda")


def _scored_boxes(kind: str, count: int) -> tuple[Tensor, Tensor]:
    rng = np.random.default_rng(0)
    boxes = scenes.clustered(rng, count)[0] if kind == "clustered" else scenes.scattered(rng, count)
    # Without ties, which torchvision's batched_nms leaves in no fixed order.
    return torch.from_numpy(boxes).cuda(), torch.randperm(count, device="cuda") / count


def _suppression() -> Iterator[Row]:
    for kind, count in [
        ("clustered", 100),
        ("clustered", 1000),
        ("clustered", 5000),
        ("clustered", 30_000),
        ("scattered", 5000),
        ("scattered", 30_000),
    ]:
        boxes, scores = _scored_boxes(kind, count)
        yield Row(
            f"nms, {count:,} {kind}",
            functools.partial(foveal.nms, boxes, scores, 0.5),
            functools.partial(torchvision.ops.nms, boxes, scores, 0.5),
            target=3 if count >= 5000 else None,
            operator="torchvision::nms",
        )
    boxes, scores = _scored_boxes("clustered", 30_000)
    arguments = boxes, scores, torch.randint(80, scores.shape, device="cuda"), 0.5
    yield Row(
        "batched_nms, 30,000 clustered, 80 classes",
        functools.partial(foveal.batched_nms, *arguments),
        functools.partial(torchvision.ops.batched_nms, *arguments),
        target=3,
    )


def _turn(size: tuple[int, ...], degrees: float) -> Tensor:
    """affine_grid's theta for a rotation about the centre, in the plane of x and y."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    theta = torch.eye(len(size), len(size) + 1, dtype=torch.float64)
    aspect = size[-2] / size[-1]
    theta[:2, :2] = torch.tensor([[cos, sin * aspect], [-sin / aspect, cos]])
    return theta.cuda()[None]


def _rotation_grid(shape: tuple[int, ...], degrees: float = 15) -> Tensor:
    theta = _turn(shape[2:], degrees).float().expand(shape[0], -1, -1)
    return F.affine_grid(theta, list(shape), align_corners=False)


def _flow_grid(shape: tuple[int, ...]) -> Tensor:
    """Pixels moved by up to 10 along each axis, in smooth waves."""
    identity, dims = _rotation_grid(shape, 0), len(shape) - 2
    waves = identity @ ((_random(dims, dims) + 0.5) * math.pi) + _random(dims) * 2 * math.pi
    return identity + 20 * waves.sin() / torch.tensor(shape[:1:-1], device="cuda")


def _sampling() -> Iterator[Row]:
    cases: list[tuple[tuple[int, ...], str, Callable[..., Tensor]]] = [
        ((1, 3, 1080, 1920), "flow", _flow_grid),
        ((1, 3, 1080, 1920), "rotation", _rotation_grid),
        ((8, 64, 128, 128), "flow", _flow_grid),
        ((8, 64, 128, 128), "flow, channels-last", _flow_grid),
        ((8, 32, 100, 150), "random", lambda _: _random(8, 10_000, 4, 2) * 2 - 1),
        ((1, 1, 128, 128, 128), "flow", _flow_grid),
        ((1, 8, 64, 64, 64), "flow", _flow_grid),
    ]
    for shape, kind, make_grid in cases:
        image, grid = _random(*shape), make_grid(shape)
        if "channels-last" in kind:
            image = image.contiguous(memory_format=torch.channels_last)
        name, operator = f"{'x'.join(map(str, shape))} {kind}", f"grid_sampler_{len(shape) - 2}d"
        yield Row(
            f"grid_sample, {name}",
            functools.partial(foveal.grid_sample, image, grid),
            functools.partial(F.grid_sample, image, grid, align_corners=False),
            tolerance=5e-4,
            target=1.5,
            operator=f"aten::{operator}",
        )
        arguments = _random(*shape[:2], *grid.shape[1:-1]) - 0.5, image, grid
        options = "bilinear", "zeros", False, "normalized", "channels_first", None
        backward = getattr(torch.ops.aten, f"{operator}_backward").default
        yield Row(
            f"grid_sample backward, {name}",
            functools.partial(_core.grid_sample_backward, *arguments, *options, True, True, False),
            functools.partial(backward, *arguments, 0, 0, False, [True, True]),
            tolerance=5e-4,
            operator=f"aten::{operator}_backward",
        )


def _warp_with_grid(image: Tensor, theta: Tensor) -> Tensor:
    grid = F.affine_grid(theta, list(image.shape), align_corners=False)
    return F.grid_sample(image, grid, align_corners=False)


def _warps() -> Iterator[Row]:
    for shape in [(1, 3, 1080, 1920), (1, 1, 128, 128, 128)]:
        image, theta = _random(*shape), _turn(shape[2:], 15)
        half = torch.tensor(shape[:1:-1], device="cuda").double() / 2
        linear = theta[0, :, :-1] * half[:, None] / half
        matrix = torch.column_stack([linear, (half - 0.5) - linear @ (half - 0.5)])
        yield Row(
            f"warp_affine, {'x'.join(map(str, shape))}",
            functools.partial(foveal.warp_affine, image, matrix, shape[2:], inverse=True),
            functools.partial(_warp_with_grid, image, theta.float()),
            tolerance=1e-3,
            target=3,
        )


def _roi_align() -> Iterator[Row]:
    maps, sides = _random(1, 256, 200, 304), 16 + _random(1000, 2) * 96
    corners = _random(1000, 2) * (torch.tensor([1216, 800], device="cuda") - sides)
    rois = F.pad(torch.cat([corners, corners + sides], 1), (1, 0))
    for count, target in [(1000, 2), (100, None)]:
        arguments = maps, rois[:count], 7, 0.25, 2
        name = f"1x256x200x304, {count:,} rois"
        yield Row(
            f"roi_align, {name}",
            functools.partial(foveal.roi_align, *arguments),
            functools.partial(torchvision.ops.roi_align, *arguments),
            tolerance=1e-4,
            target=target,
            operator="torchvision::roi_align",
        )
        grad = _random(count, 256, 7, 7), rois[:count]
        ours = *grad, maps.shape, 7, 0.25, 2, False, "channels_first", None
        theirs = *grad, 0.25, 7, 7, *maps.shape, 2, False
        yield Row(
            f"roi_align backward, {name}",
            functools.partial(_core.roi_align_backward, *ours),
            functools.partial(torch.ops.torchvision._roi_align_backward.default, *theirs),
            tolerance=1e-4,
            operator="torchvision::_roi_align_backward",
        )


def _copies() -> Iterator[Row]:
    """Batches, because one image fits the cache and takes less time than its launch."""
    to_first, to_last = (0, 3, 1, 2), (0, 2, 3, 1)
    for name, shape, order, dtypes in [
        ("HWC to CHW, 16x1080p", (16, 1080, 1920, 3), to_first, ["uint8", "float32"]),
        ("CHW to HWC, 16x1080p", (16, 3, 1080, 1920), to_last, ["uint8", "float32"]),
        ("NCHW to NHWC, 8x64x128x128", (8, 64, 128, 128), to_last, ["float32"]),
        ("NHWC to NCHW, 8x128x128x64", (8, 128, 128, 64), to_first, ["float32"]),
        ("transpose, 4096x4096", (4096, 4096), (1, 0), ["float32"]),
        ("transpose, 8192x8192", (8192, 8192), (1, 0), ["uint8", "float16"]),
    ]:
        for dtype in dtypes:
            base = (_random(*shape) * 255).to(getattr(torch, dtype))
            view = base.permute(order)
            yield Row(
                f"{name}, {dtype}",
                functools.partial(foveal.contiguous, view),
                view.contiguous,
                target=0.8,
                yardstick=functools.partial(torch.empty_like(base).copy_, base),
                operator="aten::clone",
            )
    images = _random(16, 3, 1080, 1920)
    for name, view in [
        ("step 2", images[..., ::2, ::2]),
        ("crop", images[..., 100:900, 101:1500]),
        ("small crop", images[0, :, 100:324, 100:324]),
    ]:
        ours = functools.partial(foveal.contiguous, view)
        yield Row(
            f"{name} of 16x3x1080x1920, float32", ours, view.contiguous, operator="aten::clone"
        )


def _loading() -> Iterator[Row]:
    frames = (_random(32, 1080, 1920, 3) * 255).byte()
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    transforms = torchvision.transforms.v2.functional

    def with_torchvision() -> Tensor:
        resized = transforms.resize(frames.permute(0, 3, 1, 2), [224, 224])
        return transforms.normalize(transforms.to_dtype(resized, scale=True), mean, std)

    sources = list(frames)
    yield Row(
        "load_batch, 32 frames of 1080p to 224x224",
        lambda: foveal.load_batch(sources, (224, 224), mean=mean, std=std).images,
        with_torchvision,
        # torchvision rounds once and Pillow twice, so they may be one level apart, and never two.
        absolute_tolerance=1.01 / 255 / torch.tensor(std, device=frames.device).view(3, 1, 1),
    )

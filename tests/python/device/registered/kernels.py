import pytest
import torch
import torch.nn.functional as F
from torchvision import ops

import foveal
from support.device import DEVICE, assert_same_as_on_cpu, served
from support.jpegs import photo
from support.plugin import random_boxes


def assert_ours_ran(function, *arguments, kernels, operators, tolerance=0):
    with torch.profiler.profile() as profile:
        assert_same_as_on_cpu(function, *arguments, tolerance=tolerance)
    assert {f"foveal::{name}" for name in kernels} <= {event.name for event in profile.events()}
    assert {name: served().get(name) for name in operators} == dict.fromkeys(operators, 1)
    assert not set(operators) & set(torch.foveal.fallbacks())


def test_a_photo_from_bytes_to_boxes():
    image = foveal.decode_jpeg(torch.frombuffer(bytearray(photo(120, 160)), dtype=torch.uint8))
    grid = F.affine_grid(torch.tensor([[[0.8, -0.3, 0], [0.3, 0.8, 0]]]), (1, 3, 20, 20), False)

    def pipeline(image, grid, boxes):
        planes = image[10:110, ::2].contiguous().permute(2, 0, 1).contiguous()
        warped = F.grid_sample(planes[None].float(), grid, "nearest", align_corners=False)
        return warped, ops.nms(boxes, warped.mean(1).flatten(), 0.5)

    assert_ours_ran(
        pipeline,
        *(image, grid, random_boxes(400)),
        kernels=["strided_slice", "contiguous", "grid_sample", "nms"],
        operators=["foveal::strided_slice", "aten::grid_sampler_2d", "torchvision::nms"],
    )


@pytest.mark.parametrize(("count", "kernel"), [(900, "nms"), (3000, "batched_nms")])
def test_batched_nms(count, kernel):
    arguments = (
        random_boxes(count),
        torch.rand(count).round(decimals=2),
        torch.randint(5, (count,)),
        0.5,
    )
    assert_ours_ran(ops.batched_nms, *arguments, kernels=[kernel], operators=["torchvision::nms"])


@pytest.mark.parametrize("name", ["roi_align", "roi_pool"])
def test_roi_operators(name):
    assert_ours_ran(
        lambda x, rois: getattr(ops, name)(x, [rois], 3, 0.25),
        *(torch.randn(1, 4, 30, 30, requires_grad=True), random_boxes(6)),
        kernels=[name, f"{name}_backward"],
        operators=[f"torchvision::{name}", f"torchvision::_{name}_backward"],
        tolerance=1e-5,
    )


@pytest.mark.parametrize("rank", [2, 3])
def test_grid_sample(rank):
    grid = torch.rand(2, *[3] * rank, rank) * 2.2 - 1.1
    assert_ours_ran(
        lambda x, grid: F.grid_sample(x, grid, align_corners=False),
        *(torch.randn(2, 2, *[5] * rank, requires_grad=True), grid.requires_grad_()),
        kernels=["grid_sample", "grid_sample_backward"],
        operators=[f"aten::grid_sampler_{rank}d", f"aten::grid_sampler_{rank}d_backward"],
        tolerance=1e-5,
    )


def test_foveals_own_operators():
    assert_ours_ran(
        lambda x: torch.ops.foveal.strided_slice(x, [-1], [0], [-2]),
        torch.randn(6, 2, requires_grad=True),
        kernels=["strided_slice_backward"],
        operators=["foveal::strided_slice_backward"],
    )


def test_foveals_own_functions():
    assert_ours_ran(
        lambda x: foveal.warp_affine(x, [[1, 0, 0.5], [0, 1, 0]], (4, 4)),
        torch.randn(1, 2, 5, 5, requires_grad=True),
        kernels=["warp_affine_backward"],
        operators=["foveal::warp_affine", "foveal::warp_affine_backward"],
    )


def test_bad_arguments_give_the_originals_errors():
    with pytest.raises(RuntimeError, match="boxes should have 4 elements"):
        ops.nms(torch.zeros(2, 3, device=DEVICE), torch.zeros(2, device=DEVICE), 0.5)
    with pytest.raises(RuntimeError, match="same device"):
        ops.nms(random_boxes(2).to(DEVICE), torch.zeros(2), 0.5)


def test_no_cpu_kernel_is_replaced():
    ops.batched_nms(random_boxes(2000), torch.rand(2000), torch.randint(5, (2000,)), 0.5)
    torch.rand(300, 300).t().contiguous()
    assert served() == {}

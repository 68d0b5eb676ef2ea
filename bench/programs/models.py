"""Parts of models and of tensor pipelines as their users write them. Needs transformers."""

import torch
import torch.nn.functional as F
import torchvision
from compare import program
from torchvision.transforms import v2


@program(4, tolerance=1e-5)
def mask_upsampling():
    logits = torch.randn(1, 100, 120, 160)
    return lambda: [F.interpolate(logits, (480, 640), mode="bilinear")[0, :, 7::16, 7::16].clone()]


@program(3, tolerance=1e-4)
def segmentation_head_step():
    logits, weight = torch.randn(4, 19, 64, 128, requires_grad=True), torch.randn(4, 19, 256, 512)

    def run():
        full = F.interpolate(logits, (256, 512), mode="bilinear", align_corners=True)
        return torch.autograd.grad(full, logits, weight)

    return run


@program(5, tolerance=1e-4)
def volume_resampling():
    scan = torch.randn(1, 1, 96, 96, 96)
    theta = torch.tensor([[[0.9, 0.1, 0, 0], [-0.1, 0.9, 0.05, 0], [0, -0.05, 1.1, 0.1]]])

    def run():
        large = F.interpolate(scan, (128, 128, 128), mode="trilinear")
        yield F.grid_sample(large, F.affine_grid(theta, large.shape, False), align_corners=False)

    return run


@program(4, tolerance=1e-4)
def compiled_warp():
    features = torch.rand(2, 64, 128, 128)
    grid = F.affine_grid(torch.tensor([[[0.9, 0.1, 0], [-0.1, 0.9, 0]]] * 2), features.shape, False)
    warp = torch.compile(lambda x, grid: F.grid_sample(x, grid, align_corners=False).relu())
    return lambda: [warp(features, grid)]


@program(3)
def tensor_color_jitter():
    images = torch.randint(256, (32, 3, 224, 224), dtype=torch.uint8)
    steps = v2.Compose(
        [
            v2.ColorJitter(0.4, 0.4, 0.2, 0.1),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )
    return lambda: map(steps, images)


@program(5, tolerance=1e-5)
def tensor_blur():
    images, blur = torch.rand(32, 3, 224, 224), v2.GaussianBlur(9)
    return lambda: map(blur, images)


def deformable_convolution_inputs():
    shapes = (2, 64, 64, 64), (2, 18, 64, 64), (64, 64, 3, 3), (2, 9, 64, 64)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


@program(4, tolerance=1e-4)
def deformable_convolution():
    x, offset, weight, mask = (t.detach() for t in deformable_convolution_inputs())
    return lambda: [torchvision.ops.deform_conv2d(x, offset, weight, padding=1, mask=mask)]


@program(8, tolerance=1e-4)
def deformable_convolution_step():
    x, offset, weight, mask = inputs = deformable_convolution_inputs()
    return lambda: torch.autograd.grad(
        torchvision.ops.deform_conv2d(x, offset, weight, padding=1, mask=mask).square().sum(),
        inputs,
    )


@program(15, tolerance=1e-4)
def deformable_attention():
    from transformers.models.deformable_detr.modeling_deformable_detr import (
        MultiScaleDeformableAttention,
    )

    levels = [(48, 64), (24, 32), (12, 16), (6, 8)]
    sizes, attention = torch.tensor([h * w for h, w in levels]), MultiScaleDeformableAttention()
    count = int(sizes.sum())
    value, weights = torch.randn(1, count, 8, 32), torch.rand(1, count, 8, 4, 4)
    points = torch.rand(1, count, 1, 1, 1, 2) + 0.04 * torch.randn(1, count, 8, 4, 4, 2)
    return lambda: [
        attention(value, torch.tensor(levels), levels, sizes.cumsum(0) - sizes, points, weights, 64)
    ]

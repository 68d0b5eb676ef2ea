"""Deformable registration of two volumes by gradient descent, in plain PyTorch.

A stationary velocity field is integrated by scaling and squaring, as in VoxelMorph, and the
displacement that results warps the moving volume onto the fixed one. The volumes are synthetic.
"""

import argparse
import time

import torch
import torch.nn.functional as F
from torch import Tensor

SQUARINGS = 7
SMOOTHNESS = 1.0


def resized(volume: Tensor, side: int) -> Tensor:
    return F.interpolate(volume, size=(side,) * 3, mode="trilinear", align_corners=True)


class Warp:
    """Samples a volume at each voxel's own position plus a displacement, [1, 3, D, H, W]."""

    def __init__(self, side: int) -> None:
        size = [1, 1, side, side, side]
        grid = F.affine_grid(torch.eye(3, 4)[None], size, align_corners=True)
        self.identity = grid.permute(0, 4, 1, 2, 3).contiguous()

    def __call__(self, volume: Tensor, displacement: Tensor) -> Tensor:
        grid = (self.identity + displacement).permute(0, 2, 3, 4, 1)
        return F.grid_sample(volume, grid, padding_mode="border", align_corners=True)


def roughness(field: Tensor) -> Tensor:
    return sum(field.diff(dim=axis).square().mean() for axis in (2, 3, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=96)
    parser.add_argument("--steps", type=int, default=8)
    arguments = parser.parse_args()
    side, coarse_side = arguments.side, arguments.side // 2

    torch.manual_seed(0)
    warp, coarse_warp = Warp(side), Warp(coarse_side)
    moving = resized(torch.rand(1, 1, 12, 12, 12), side)
    fixed = warp(moving, resized(0.03 * torch.randn(1, 3, 4, 4, 4), side))
    velocity = resized(0.003 * torch.randn(1, 3, 4, 4, 4), coarse_side).requires_grad_()
    optimizer = torch.optim.Adam([velocity], lr=2e-3)

    def step() -> float:
        displacement = velocity / 2**SQUARINGS
        for _ in range(SQUARINGS):
            displacement = displacement + coarse_warp(displacement, displacement)
        moved = warp(moving, resized(displacement, side))
        loss = F.mse_loss(moved, fixed) + SMOOTHNESS * roughness(velocity)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    first = step()
    start = time.perf_counter()
    losses = [step() for _ in range(arguments.steps)]
    seconds = time.perf_counter() - start
    print("result:", first, losses[-1])
    print("seconds:", seconds)


if __name__ == "__main__":
    main()

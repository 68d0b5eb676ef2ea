import pytest
import torch
import torch.nn.functional as F

import foveal
from support.plugin import assert_same_outcome, assert_unchanged, gradients, served

pytestmark = pytest.mark.filterwarnings(
    "error::foveal.MismatchWarning", "ignore:Since version 1.3.0"
)

GRID, BACKWARD = "aten::affine_grid_generator", "aten::affine_grid_generator_backward"
SIZES = [(2, 3, 100, 150), (1, 1, 1, 9), (3, 1, 7, 1), (1, 2, 20, 33, 41), (2, 1, 1, 5, 2)]


def matrices(size, dtype=torch.float32):
    return torch.randn(size[0], len(size) - 2, len(size) - 1, dtype=dtype)


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(("dtype", "atol"), [(torch.float32, 1e-4), (torch.float64, 1e-11)])
def test_grids_and_gradients(size, align_corners, dtype, atol):
    theta = matrices(size, dtype).mT.contiguous().mT
    assert_unchanged(
        lambda: gradients(lambda t: F.affine_grid(t, size, align_corners), theta),
        atol=atol * 100 if dtype is torch.float32 and size[-1] > 40 else atol,
        verify=True,
    )
    assert served(GRID) == served(BACKWARD) == 1


@pytest.mark.parametrize("size", [(1, 3, 100, 150), (1, 1, 30, 20, 50)], ids=str)
@pytest.mark.parametrize("scale", [1, 0.5, 2])
def test_ties_between_pixels_fall_as_in_torch(size, scale):
    axes = len(size) - 2
    theta, image = torch.eye(axes, axes + 1)[None] * scale, torch.rand(size)
    assert_unchanged(
        lambda: F.grid_sample(
            image, F.affine_grid(theta, size, False), "nearest", align_corners=False
        )
    )
    assert served(GRID) == 1


def test_what_goes_to_the_original():
    size = (2, 1, 4, 5)
    theta, generate = matrices(size), torch.affine_grid_generator
    for bad in (theta[:1], theta[:, :1], theta[0], theta.long(), theta.half(), theta.cfloat()):
        assert_same_outcome(lambda t=bad: generate(t, size, False))
        assert served(GRID) == 0
    for other in (2, 1, 0, 5), (2, 1, -4, 5), (2, 1, 4), (2, 1, 4, 5, 6), (2, 1, 2**31, 2**31):
        assert_same_outcome(lambda s=other: generate(theta, s, False))
        assert served(GRID) == 0
    with torch.autocast("cpu"):
        assert_unchanged(lambda: gradients(lambda t: F.affine_grid(t, size, False), theta))


def test_values_that_are_not_finite():
    for size in (1, 1, 5, 7), (1, 1, 3, 5, 7):
        for odd in (float("nan"), float("inf")):
            theta = matrices(size)
            theta[0, 0, 1] = odd
            assert_unchanged(lambda t=theta, s=size: F.affine_grid(t, s, True), atol=1e-6)


def test_higher_derivatives_and_transforms():
    size = (2, 1, 4, 5)
    theta = matrices(size, torch.float64)

    def grid(theta):
        return F.affine_grid(theta, size, False)

    with foveal.enabled(thresholds=False):
        assert torch.autograd.gradgradcheck(grid, theta.clone().requires_grad_())
    assert_unchanged(lambda: torch.func.jacrev(grid)(theta), atol=1e-12)
    assert_unchanged(
        lambda: torch.autograd.functional.jacobian(grid, theta, vectorize=True), atol=1e-12
    )

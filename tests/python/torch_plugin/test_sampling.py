import itertools

import pytest
import torch
import torch.nn.functional as F

import foveal.torch
from foveal import _core
from support.plugin import (
    assert_same,
    assert_same_outcome,
    assert_unchanged,
    gradients,
    outcome,
    reasons,
    served,
)

MODES = "nearest", "bilinear", "bicubic"
PADDINGS = "zeros", "border", "reflection"


def inputs(axes, dtype=torch.float32):
    image = torch.randn(2, 3, *(5, 6, 7)[-axes:], dtype=dtype)
    return image, torch.rand(2, *(3, 4, 9)[-axes:], axes, dtype=dtype) * 2.6 - 1.3


def sampler(mode="bilinear", padding="zeros", align_corners=False):
    return lambda image, grid: F.grid_sample(image, grid, mode, padding, align_corners)


def torch_refuses(axes, mode):
    return isinstance(outcome(lambda: sampler(mode)(*inputs(axes))), Exception)


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("dtype", "atol"), [(torch.float32, 3e-5), (torch.float64, 1e-12)])
def test_results_and_gradients(axes, mode, dtype, atol):
    image, grid = inputs(axes, dtype)
    refused = torch_refuses(axes, mode)
    for padding, align_corners in itertools.product(PADDINGS, [False, True]):
        sample = sampler(mode, padding, align_corners)
        assert_unchanged(lambda s=sample: gradients(s, image, grid), atol=atol, raises=refused)
        assert served(f"aten::grid_sampler_{axes}d") == int(not refused)
        assert served(f"aten::grid_sampler_{axes}d_backward") == int(not refused)


@pytest.mark.parametrize("axes", [2, 3])
def test_any_memory_order_gives_the_originals_strides(axes):
    image, grid = inputs(axes)
    images = image.movedim(1, -1).contiguous().movedim(-1, 1), image[:1].expand_as(image)
    grids = grid.movedim(-1, 1).contiguous().movedim(1, -1), grid[:1].expand_as(grid), grid[:, ::2]
    for pair in itertools.product(images, grids):
        assert_unchanged(lambda p=pair: gradients(sampler(), *p), atol=3e-5)
        assert served(f"aten::grid_sampler_{axes}d_backward") == 1


@pytest.mark.parametrize("wanted", list(itertools.product([False, True], repeat=2)))
def test_the_backward_operator_with_each_mask(wanted):
    image, grid = inputs(2)
    grad = torch.randn(2, 3, 4, 9)
    backward = torch.ops.aten.grid_sampler_2d_backward
    assert_unchanged(lambda: backward(grad, image, grid, 0, 0, False, wanted), atol=3e-5)
    assert served("aten::grid_sampler_2d_backward") == 1


@pytest.mark.parametrize(
    ("mode", "channels", "is_ours"), [("bilinear", 1, 1), ("nearest", 1, 0), ("nearest", 8, 1)]
)
def test_large_calls_are_served_where_foveal_gains(mode, channels, is_ours):
    image, grid = torch.rand(1, channels, 9, 9), torch.rand(1, 400, 400, 2)
    assert_unchanged(lambda: sampler(mode)(image, grid), atol=3e-5, thresholds=True)
    operator = "aten::grid_sampler_2d"
    assert (served(operator), len(reasons(operator))) == (is_ours, 1 - is_ours)


def test_one_gradient_alone():
    image, grid = inputs(2)
    for function, x in (lambda x: sampler()(x, grid), image), (lambda x: sampler()(image, x), grid):
        assert_unchanged(lambda f=function, x=x: gradients(f, x), atol=3e-5)
        assert served("aten::grid_sampler_2d_backward") == 1


@pytest.mark.parametrize("axes", [2, 3])
def test_double_backward_is_the_originals(axes):
    image, grid = (tensor.requires_grad_() for tensor in inputs(axes, torch.float64))

    def second_gradients():
        loss = sampler()(image, grid).square().sum()
        first = torch.autograd.grad(loss, (image, grid), create_graph=True)
        return torch.autograd.grad(sum(part.square().sum() for part in first), (image, grid))

    assert_same_outcome(second_gradients, atol=1e-9)  # Older releases have none.
    assert served(f"aten::grid_sampler_{axes}d_backward") >= 1


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("value", [float("nan"), float("inf"), -3e38])
def test_non_finite_grids_go_to_the_original(axes, value):
    image, grid = inputs(axes)
    grid.view(-1)[-1] = value
    for padding in ("zeros", "border"):
        assert_unchanged(lambda p=padding: sampler(padding=p)(image, grid))
        assert reasons(f"aten::grid_sampler_{axes}d") == {"non-finite or huge grid": 1}


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("padding", PADDINGS)
def test_far_coordinates(axes, padding):
    image, grid = inputs(axes)
    # Farther reflections can crash the original.
    for distance in [1e2, 1e6] if padding == "reflection" else [1e2, 1e6, 1e12, 1e17, 1e30]:
        far = grid * torch.tensor([distance, 1, 1][:axes])
        assert_unchanged(lambda g=far: gradients(sampler(padding=padding), image, g), atol=1e-4)
        is_ours = distance < (1e3 if padding == "reflection" else 1e18)
        for operator in (f"aten::grid_sampler_{axes}d", f"aten::grid_sampler_{axes}d_backward"):
            declined = {} if is_ours else {"non-finite or huge grid": 1}
            assert (served(operator), reasons(operator)) == (is_ours, declined)


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("padding", PADDINGS)
def test_non_finite_pixels_spread_as_in_the_original(axes, mode, padding):
    image, grid = inputs(axes)
    image[0, 0, ..., 0, 0], image[1, 1, ..., -1], image[1, 2, ..., 2, 3] = (
        torch.inf,
        torch.nan,
        -torch.inf,
    )
    assert_unchanged(lambda: sampler(mode, padding)(image, grid), atol=3e-5)
    assert served(f"aten::grid_sampler_{axes}d") == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda image, grid: (image.byte(), grid),
        lambda image, grid: (image.long(), grid.long()),
        lambda image, grid: (image.half(), grid),
        lambda image, grid: (image, grid.double()),
        lambda image, grid: (image, grid[:1]),
        lambda image, grid: (image, grid[..., :1]),
        lambda image, grid: (image[:, :, :0], grid),
        lambda image, grid: (image[0], grid),
        lambda image, grid: (image[0, 0, 0], grid),
        lambda image, grid: inputs(3),
    ],
)
def test_errors_are_the_originals(change):
    image, grid = change(*inputs(2))
    for thresholds in (False, True):
        call = lambda: torch.grid_sampler_2d(image, grid, 0, 0, False)  # noqa: E731
        assert_unchanged(call, raises=True, thresholds=thresholds)
        assert foveal.torch.stats()["aten::grid_sampler_2d"]["declined"] == 1


@pytest.mark.parametrize(("batch", "channels", "rows"), [(0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_empty_results(batch, channels, rows):
    image, grid = torch.rand(batch, channels, 5, 5), torch.rand(batch, rows, 4, 2)
    assert_unchanged(lambda: gradients(sampler(), image, grid)[:2])
    assert served("aten::grid_sampler_2d") == served("aten::grid_sampler_2d_backward") == 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_correct_however_small_the_call(dtype):
    image, grid = torch.rand(1, 1, 256, 256).to(dtype), torch.rand(1, 3, 3, 2).to(dtype)
    expected = sampler()(image.float(), grid.float()).to(dtype)
    with foveal.torch.enabled():
        assert_same(sampler()(image, grid), expected, atol=torch.finfo(dtype).eps)
    assert served("aten::grid_sampler_2d") == 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_the_bounds_check_sees_each_element_of_a_view_and_no_other(dtype):
    base = torch.zeros(3, 4, 5, 2, dtype=dtype)
    views = base, base.permute(3, 1, 0, 2), base[:, 1::2, :4], base[1, :, 2:3, 1:].expand(4, 6, 3)
    for view, (index, value) in itertools.product(
        [*views, base[2, 3, 4, 1]],
        zip(range(base.numel()), itertools.cycle([torch.nan, -torch.inf, 1100, -999, 2.0])),
    ):
        base.view(-1)[index] = value
        assert _core.is_bounded(view, 1e3) == bool((view.abs() <= 1e3).all())
        base.view(-1)[index] = 0


def test_the_bounds_check_on_threads():
    torch.set_num_threads(2)
    view = torch.zeros(7, 401, 402)[:, :400, :401]
    assert _core.is_bounded(view, 1.0)
    for index in [(0, 0, 0), (0, 163, 172), (0, 163, 173), (3, 399, 400), (6, 399, 400)]:
        view[index] = 2
        assert not _core.is_bounded(view, 1.0)
        view[index] = 0


def test_the_nearest_gradients_of_few_samples_are_declined():
    image, grid = torch.rand(2, 256, 16, 16), torch.rand(2, 16, 16, 2) * 2 - 1

    def sample(image):
        return F.grid_sample(image, grid, "nearest", align_corners=False)

    assert_unchanged(lambda: gradients(sample, image), thresholds=True)
    assert reasons("aten::grid_sampler_2d_backward") == {"too small to gain": 1}

import itertools

import numpy as np
import pytest

import foveal
from support.sampling import MODES, PADDINGS

torch = pytest.importorskip("torch")
F = torch.nn.functional

pytestmark = pytest.mark.usefixtures("one_torch_thread")

# Older releases of torch have no 3-D bicubic.
SIZES_AND_MODES = [
    *itertools.product([(37, 301), (1, 1), (2, 5)], MODES),
    *itertools.product([(9, 14, 33), (1, 2, 3)], MODES[:2]),
]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def with_gradients(function, grad, *tensors):
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    result = function(*leaves)
    return result.detach(), *torch.autograd.grad(result, leaves, grad.to(result.dtype))


@pytest.mark.parametrize(("size", "mode"), SIZES_AND_MODES, ids=str)
def test_errors_are_within_twice_torchs(simd_target, size, mode):
    dims = len(size)
    for channels, padding, corners in itertools.product([3, 16], PADDINGS, [False, True]):
        image = torch.rand(2, channels, *size)
        grid = torch.rand(2, *[5] * (dims - 1), 41, dims) * 3 - 1.5
        grad = torch.rand(2, channels, *grid.shape[1:-1])
        options = mode, padding, corners
        ours, theirs, exact = (
            with_gradients(lambda *t, f=f, o=options: f(*t, *o), grad, image.to(to), grid.to(to))
            for f, to in [
                (foveal.grid_sample, torch.float32),
                (F.grid_sample, torch.float32),
                (F.grid_sample, torch.float64),
            ]
        )
        for a, b, truth in zip(ours, theirs, exact, strict=True):
            slack = 1e-6 * max(1, truth.abs().max())
            assert (a - truth).abs().max() <= 2 * (b - truth).abs().max() + slack


@pytest.mark.parametrize("size", [(37, 301), (8, 10), (9, 14, 33)], ids=str)
def test_nearest_picks_torchs_pixels_at_ties(simd_target, size):
    image = torch.arange(1.0, np.prod(size) + 1).reshape(1, 1, *size)
    sizes = torch.tensor(size[::-1])
    ties = torch.randint(-700, 1000, (1, *[20] * (len(size) - 1), 50, len(size))) % (3 * sizes)
    ties = ties - sizes + 0.5
    for padding, corners in itertools.product(PADDINGS, [False, True]):
        grid = 2 * ties / (sizes - 1) - 1 if corners else (2 * ties + 1) / sizes - 1
        expected = F.grid_sample(image, grid, "nearest", padding, corners)
        assert torch.equal(foveal.grid_sample(image, grid, "nearest", padding, corners), expected)


@pytest.mark.parametrize("mode", MODES[1:])
def test_gradients_at_whole_pixels_and_borders_are_torchs(simd_target, mode):
    """The derivative jumps there, so only torch can say which side counts."""
    for padding, corners in itertools.product(PADDINGS, [False, True]):
        image = torch.rand(1, 2, 4 + corners, 8 + corners, dtype=torch.float64)
        steps = torch.arange(-56, 57, dtype=torch.float64) / 16
        grid = torch.cartesian_prod(steps, steps[::2])[None, None]
        grad = torch.rand(1, 2, 1, grid.shape[2])
        options = mode, padding, corners
        ours, theirs = (
            with_gradients(lambda *t, f=f, o=options: f(*t, *o), grad, image, grid)
            for f in (foveal.grid_sample, F.grid_sample)
        )
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-11)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_types_are_float32_rounded_once(simd_target, dtype, mode):
    for channels, form in itertools.product([3, 9], [torch.contiguous_format, torch.channels_last]):
        image = torch.randn(2, channels, 20, 30).to(dtype, memory_format=form)
        grid = (torch.rand(2, 11, 13, 2) * 2.1 - 1.05).to(dtype)
        grad = torch.randn(2, channels, 11, 13).to(dtype)
        narrow, wide = (
            with_gradients(lambda *t: foveal.grid_sample(*t, mode), grad, image.to(to), grid.to(to))
            for to in (dtype, torch.float32)
        )
        torch.testing.assert_close(narrow, [t.to(dtype) for t in wide], rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("size", [(2, 3, 130, 170), (1, 1, 1, 5), (3, 1, 4, 1, 6)], ids=str)
def test_affine_grid(size, corners):
    dims = len(size) - 2
    theta = torch.randn(size[0], dims + 1, dims).transpose(1, 2).bfloat16().double()
    grad = torch.randn(size[0], *size[2:], dims).bfloat16()
    exact = with_gradients(lambda t: F.affine_grid(t, size, corners), grad, theta)
    for dtype in (torch.float64, torch.float32, torch.bfloat16):
        ours = with_gradients(lambda t: foveal.affine_grid(t, size, corners), grad, theta.to(dtype))
        rounded = [t.to(dtype) for t in exact]
        torch.testing.assert_close(ours, rounded, rtol=torch.finfo(dtype).eps, atol=1e-11)


def operator_calls():
    image, field = torch.randn(2, 3, 4, 5).double(), torch.randn(2, 3, 4, 2).double()
    noise = 0.05 * torch.randn(2, 3, 3).double()
    modes, layouts = ("bicubic", "zeros"), ("channels_first", "channels_last")
    matrix_options = [3, 4], *modes, False, 0.5, *layouts
    calls = {
        "grid_sample": (image, field, *modes, False, "normalized", *layouts),
        "warp_flow": (image, field, *modes, 0.5, *layouts),
        "warp_affine": (image, (torch.eye(3) + noise)[0, :2], *matrix_options),
        "warp_perspective": (image, torch.eye(3) + noise, *matrix_options),
        "affine_grid": (noise[:, :2], [2, 1, 3, 4], False),
    }
    return {
        name: [a.clone().requires_grad_() if torch.is_tensor(a) else a for a in arguments]
        for name, arguments in calls.items()
    }


@pytest.mark.parametrize("name", operator_calls())
def test_operators_pass_torchs_checks(name):
    from foveal.torch._ops import ops

    op, arguments = getattr(ops, name), operator_calls()[name]
    torch.library.opcheck(op.default, arguments)
    assert torch.autograd.gradcheck(op, arguments, fast_mode=True)


def test_a_traced_call_has_the_same_gradients():
    def model(image, theta, flow):
        grid = foveal.affine_grid(theta, image.shape)
        moved = foveal.warp_flow(foveal.grid_sample(image, grid), flow)
        return foveal.warp_affine(moved, theta, image.shape[2:], inverse=True, fill=1)

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    tensors = torch.rand(2, 3, 6, 7), torch.rand(2, 2, 3), torch.rand(2, 6, 7, 2)
    ours, expected = (with_gradients(f, tensors[0], *tensors) for f in (compiled, model))
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)


def test_differentiable_calls_adapt_and_check_their_arguments():
    image = torch.rand(1, 1, 4, 5, requires_grad=True)
    shift = [[1, 0, 1], [0, 1, 0]]
    foveal.warp_affine(image, shift, np.array([4, 5]), inverse=1).sum().backward()
    assert image.grad[0, 0].tolist() == [[0, 1, 1, 1, 1]] * 4
    with pytest.raises(foveal.InvalidArgument, match="mode must be"):
        foveal.warp_affine(image, shift, (4, 5), 0)
    flow = torch.zeros(1, 4, 5, 2, requires_grad=True)
    assert isinstance(foveal.warp_flow(image.detach().numpy(), flow), np.ndarray)


def test_autocast_widens_as_torchs_grid_sample_does():
    image = torch.rand(1, 1, 4, 5).bfloat16().requires_grad_()
    with torch.autocast("cpu"):
        assert foveal.grid_sample(image, torch.rand(1, 2, 2, 2)).dtype == torch.float32


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [(1, 3, 100, 150), (1, 1, 11, 30, 50)])
def test_an_identity_grid_has_torchs_gradient(dtype, padding, align_corners, size, simd_target):
    """The derivative jumps at a pixel's centre, so the last bit of each position shows."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("torch rounds otherwise on this processor")
    image = torch.rand(size, dtype=dtype)
    identity = torch.eye(len(size) - 1, dtype=dtype)[None, :-1]
    grid = F.affine_grid(identity, size, align_corners).requires_grad_()
    ours, theirs = (
        torch.autograd.grad(sample(image, grid, "bilinear", padding, align_corners).sum(), grid)
        for sample in (foveal.grid_sample, F.grid_sample)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)

"""Each CUDA kernel against the CPU back end."""

import functools

import pytest

import foveal
from support.cuda import (
    FLOATS,
    assert_close,
    assert_equal,
    gradients,
    needs_gpu,
    on_both,
    to_gpu,
    torch,
)
from support.sampling import MODES, PADDINGS

pytestmark = needs_gpu


def channels_last(image):
    return image.movedim(1, -1).contiguous().movedim(-1, 1)


def assert_same_gradients(function, *inputs):
    for gpu, cpu in zip(*on_both(functools.partial(gradients, function), *inputs), strict=True):
        assert_close(gpu, cpu)


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.int16, torch.float32, torch.float64, torch.complex128]
)
def test_copies(rng, dtype):
    shapes = [(2, 144, 160), (3, 67, 131), (2, 4400, 3), (2, 4, 4400), (5, 3, 9, 2, 8)]
    for shape in shapes:
        base = torch.randint(0, 250, shape).to(dtype)
        views = [base.mT, base[..., 1], base[:, 1:, 1:], base[:1].expand(shape)]
        for _ in range(6):
            cuts = [slice(rng.integers(0, 2), None, rng.integers(1, 3)) for _ in shape]
            views.append(base[tuple(cuts)].permute(*rng.permutation(len(shape))))
        for view in views:
            assert_equal(*on_both(foveal.contiguous, view))
        assert_equal(*on_both(foveal.strided_slice, base, [0, -1, -1], [2, 0, 0], [1, -2, -1]))


@pytest.mark.slow
def test_more_than_two_to_the_31_elements():
    x = torch.randint(0, 256, (1, 3, 32768, 24576), dtype=torch.uint8, device="cuda")
    for view in (x.permute(0, 2, 3, 1), x.mT, x[..., 1:]):
        assert torch.equal(foveal.contiguous(view), view)
    identity = torch.eye(2, 3, device="cuda")
    assert torch.equal(foveal.warp_affine(x, identity, x.shape[2:]), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("count", "field"), [(1, 10), (300, 30), (2048, 60), (7000, 400)])
def test_nms(dtype, count, field):
    corners = torch.randint(0, field, (count, 2))
    boxes = torch.cat([corners, corners + torch.randint(0, 14, (count, 2))], 1).to(dtype)
    scores = torch.randint(-99, 99, (count,)).to(dtype) / 99
    odd = torch.tensor([torch.nan, torch.inf, -torch.inf, -0.0], dtype=dtype)
    for values in (boxes.view(-1), scores):
        values[5::53] = odd[torch.randint(0, 4, values[5::53].shape)]
    classes = torch.randint(-2, 3, (count,))
    for threshold in (0.5, 0.1, 0.0, -1.0):
        assert_equal(*on_both(foveal.nms, boxes, scores, threshold))
    options = {"max_output": count // 3 + 2, "score_threshold": -0.3}
    assert_equal(*on_both(foveal.batched_nms, boxes, scores, classes, 0.25, **options))
    padded = on_both(foveal.nms_padded, boxes, scores, 0.25, classes=classes, **options)
    for gpu, cpu in zip(*padded, strict=True):
        assert_equal(gpu, cpu)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.uint8, torch.int16])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [(23, 41), (5, 7, 11)], ids=["2d", "3d"])
def test_grid_sample(rng, dtype, mode, size):
    for padding in PADDINGS:
        for channels in (3, 24):
            image = (torch.rand(2, channels, *size) * (1 if dtype in FLOATS else 255)).to(dtype)
            image = channels_last(image) if rng.random() < 0.5 else image
            grown = [side * int(rng.integers(1, 3)) for side in size]
            grid = (torch.rand(2, *grown, len(size)) * 2.6 - 1.3).to(FLOATS[rng.integers(4)])
            sample = functools.partial(
                foveal.grid_sample,
                mode=mode,
                padding_mode=padding,
                align_corners=rng.random() < 0.5,
                output_layout=["channels_first", "channels_last"][rng.integers(2)],
            )
            (assert_equal if mode == "nearest" else assert_close)(*on_both(sample, image, grid))
            if dtype in FLOATS and not (dtype.itemsize == 2 and grid.dtype.itemsize > 2):
                assert_same_gradients(sample, image, grid)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 37])
@pytest.mark.parametrize("size", [(23, 41), (5, 7, 35)], ids=["2d", "3d"])
def test_grid_sample_of_planes(dtype, channels, size):
    image = torch.rand(2, channels, *size).to(dtype)
    grid = torch.rand(2, *size, len(size)) * 2.6 - 1.3
    for padding in PADDINGS:
        for positions in (grid, grid.to(dtype), grid[:1].expand_as(grid)):
            assert_close(*on_both(foveal.grid_sample, image, positions, "bilinear", padding))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_grid_sample_with_wild_coordinates(mode, padding):
    wild = torch.tensor([torch.nan, torch.inf, -torch.inf, 3e38, -1e10, 0.3])
    grid = torch.cartesian_prod(wild, wild).reshape(1, 6, 6, 2)
    assert_close(*on_both(foveal.grid_sample, torch.rand(1, 2, 4, 5), grid, mode, padding))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("inverse", [False, True])
def test_warps(mode, inverse):
    def near_identity(*shape):
        return torch.eye(*shape[-2:]) + (torch.rand(shape) - 0.5) * 0.004

    image, volume = torch.rand(2, 3, 70, 90), torch.rand(2, 2, 9, 10, 11)
    options = {"mode": mode, "inverse": inverse, "fill": 0.5}
    for warp, x, matrix in [
        (foveal.warp_affine, image, near_identity(2, 3)),
        (foveal.warp_affine, volume, near_identity(2, 3, 4)),
        (foveal.warp_perspective, image, near_identity(2, 3, 3)),
    ]:
        function = functools.partial(warp, size=x.shape[2:], **options)
        assert_close(*on_both(function, x, matrix))
        assert_same_gradients(function, x, matrix)
    flow = torch.randn(2, 70, 90, 2) * 3
    assert_close(*on_both(foveal.warp_flow, image, flow, mode))
    assert_same_gradients(functools.partial(foveal.warp_flow, mode=mode), image, flow)


@pytest.mark.parametrize("size", [(2, 1, 70, 90), (2, 1, 4, 5, 6)])
def test_affine_grid(size):
    theta = torch.rand(2, len(size) - 2, len(size) - 1)
    function = functools.partial(foveal.affine_grid, size=size)
    assert_close(*on_both(function, theta))
    assert_same_gradients(function, theta)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("channels", [3, 72])
@pytest.mark.parametrize("count", [1, 40])
def test_roi_align(rng, dtype, channels, count):
    for size, ratio in [(7, 2), ((9, 8), -1), (1, -1)]:
        maps = torch.rand(2, channels, 30, 41).to(dtype)
        maps = channels_last(maps) if rng.random() < 0.5 else maps
        corners = torch.rand(count, 2) * 90 - 15
        far = corners + torch.rand(count, 2) ** 4 * 300
        boxes = torch.cat([torch.randint(0, 2, (count, 1)), corners, far], 1)
        options = {
            "spatial_scale": 0.5,
            "sampling_ratio": ratio,
            "aligned": rng.random() < 0.5,
            "output_layout": ["channels_first", "channels_last"][rng.integers(2)],
        }

        def align(x, boxes=boxes, size=size, options=options):
            return foveal.roi_align(x, boxes.to(x.device), size, **options)

        assert_close(*on_both(align, maps))
        assert_same_gradients(align, maps)


def test_deterministic_gradients_repeat():
    image, grid = to_gpu([torch.rand(1, 4, 5, 5), torch.rand(1, 200, 200, 2) * 2 - 1])
    torch.use_deterministic_algorithms(True)
    try:
        runs = [gradients(foveal.grid_sample, image, grid) for _ in range(4)]
        assert_same_gradients(foveal.grid_sample, image.cpu(), grid.cpu())
    finally:
        torch.use_deterministic_algorithms(False)
    for again in runs[1:]:
        assert all(map(torch.equal, again, runs[0]))


@pytest.mark.parametrize("interpolation", [*MODES, "lanczos"])
@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "uint8", "output_layout": "channels_last"},
        {"resize_shorter": 50, "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]},
        {"letterbox": True, "flips": [True, False, True], "dtype": "bfloat16"},
        {"crops": [[1, 2, 20, 9]] * 3, "color": "gray", "dtype": "float16"},
    ],
)
def test_load_batch(interpolation, options):
    shapes = [(150, 211, 3), (301, 30, 4), (25, 33, 1)]
    frames = [torch.randint(0, 256, shape, dtype=torch.uint8) for shape in shapes]
    gpu, cpu = on_both(foveal.load_batch, frames, (40, 48), interpolation=interpolation, **options)
    assert_equal(gpu.images, cpu.images)
    assert (gpu.transforms == cpu.transforms).all()

"""5-D input."""

import numpy as np
import pytest

import foveal
from foveal import InvalidArgument, Spec
from foveal._bench.views import random_view
from support.guarded import guarded

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.usefixtures("one_torch_thread")


def cases(rng, count):
    """(float64 volume in either memory order, size)"""
    for _ in range(count):
        sides = np.exp(rng.uniform(0, np.log(24), 6)).astype(int).tolist()
        volume = torch.from_numpy(
            rng.random((rng.integers(1, 3), rng.choice([1, 3, 9]), *sides[:3]))
        )
        if rng.random() < 0.5:
            volume = volume.contiguous(memory_format=torch.channels_last_3d)
        yield volume, sides[3:]


@pytest.mark.parametrize("align_corners", [False, True])
def test_equals_trilinear_with_its_gradient(rng, simd_target, align_corners):
    for volume, size in cases(rng, 60):
        volume.requires_grad_()
        expected = torch.nn.functional.interpolate(volume, size, None, "trilinear", align_corners)
        result = foveal.resize(volume, size, antialias=False, align_corners=align_corners)
        weights = torch.from_numpy(rng.random(result.shape))
        gradients = [torch.autograd.grad(y, volume, weights)[0] for y in (result, expected)]
        torch.testing.assert_close((result, gradients[0]), (expected, gradients[1]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_nearest_picks_torchs_voxels(rng, dtype):
    for volume, size in cases(rng, 60):
        labels = (volume * 255).to(dtype)
        expected = torch.nn.functional.interpolate(labels.contiguous(), size, mode="nearest-exact")
        assert torch.equal(foveal.resize(labels, size, "nearest"), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos", "box"])
def test_is_the_resize_of_the_slices_and_then_of_the_depth(rng, mode, dtype):
    for volume, size in cases(rng, 25):
        volume = (volume * 255).to(dtype)
        slices = foveal.resize(volume.flatten(1, 2), size[1:], mode)
        columns = slices.view(*volume.shape[:3], -1)
        expected = foveal.resize(columns, (size[0], columns.shape[3]), mode)
        torch.testing.assert_close(foveal.resize(volume, size, mode).flatten(3), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.int16])
def test_narrow_dtypes_are_rounded_once(rng, dtype):
    for volume, size in cases(rng, 20):
        volume = (volume * 1000).to(dtype)
        blended = foveal.resize(volume.float(), size, "bicubic")
        expected = (blended if dtype.is_floating_point else blended.round()).to(dtype)
        assert torch.equal(foveal.resize(volume, size, "bicubic"), expected)


@pytest.mark.parametrize("options", [("nearest",), ("bilinear", False), ("bicubic", True)])
def test_strides_layouts_and_threads_change_nothing(rng, options):
    for _ in range(60):
        view = random_view(rng, rng.random((2, 3, 20, 30, 40), np.float32))
        if view.ndim != 5 or view.size == 0:
            continue
        size = rng.integers(1, 40, 3).tolist()
        foveal.set_num_threads(1)
        expected = foveal.resize(guarded(view.copy(), "end"), size, *options)
        foveal.set_num_threads(3)
        out = np.zeros(expected.shape[::-1], np.float32).T
        last = np.moveaxis(view, 1, -1)
        foveal.resize(
            last, size, *options, layout="channels_last", output_layout="channels_first", out=out
        )
        np.testing.assert_array_equal(out, expected)


def test_gradients_of_any_order(rng):
    volume = torch.tensor(rng.random((1, 4, 3, 2, 2)), requires_grad=True)

    def function(volume):
        return foveal.resize(volume, (2, 5, 3), "bicubic", layout="channels_last")

    assert torch.autograd.gradcheck(function, volume)
    assert torch.autograd.gradgradcheck(function, volume)
    arguments = (
        volume,
        [3, 4, 2],
        "bilinear",
        False,
        "channels_last",
        "channels_first",
        None,
        True,
    )
    torch.library.opcheck(torch.ops.foveal.resize.default, arguments)


def test_shape_ranges():
    spec = Spec([(1, 8), (0, 9), None, 7, (2, 3)], "int16")
    result = foveal.infer("resize", spec, (4, 5, 6), layout="channels_last")
    assert result == Spec([(1, 8), 4, 5, 6, (2, 3)], "int16")
    assert foveal.infer("resize", Spec(None), (4, 5, 6)).shape == (None, None, 4, 5, 6)
    with pytest.raises(InvalidArgument, match="depth, height and width must be at least 1"):
        foveal.infer("resize", Spec([1, 1, 0, None, 3]), (4, 5, 6))

"""A warp's fill may have a value for each channel."""

import numpy as np
import pytest

import foveal
from foveal import _core
from support.sampling import MODES

FILLS = [124, 116, 116, 3]
WARPS = {
    "warp_affine": (np.array([[0.9, 0.3, 2.2], [-0.3, 0.9, 4.1]]), (12, 15)),
    "warp_perspective": (np.array([[0.9, 0.3, 2.2], [-0.3, 0.9, 4.1], [0.01, 0, 1]]), (12, 15)),
    "warp_flow": (np.random.default_rng(0).uniform(-4, 4, (2, 11, 13, 2)),),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", WARPS)
def test_a_fill_is_a_shift_of_the_image(name, mode, rng):
    """The weights sum to 1, so the fill can be taken off the image and added to the result."""
    warp, image = getattr(foveal, name), rng.integers(0, 256, (2, 4, 11, 13))
    shift = np.reshape(FILLS, (4, 1, 1))
    expected = warp(np.float64(image - shift), *WARPS[name], mode) + shift
    assert abs(warp(np.float64(image), *WARPS[name], mode, fill=FILLS) - expected).max() < 1e-10
    pixels = image.transpose(0, 2, 3, 1).astype(np.uint8, order="C")
    layouts = {"layout": "channels_last", "output_layout": "channels_first"}
    result = warp(pixels, *WARPS[name], mode, fill=np.array(FILLS), **layouts)
    assert abs(result - expected.clip(0, 255)).max() < 0.501


@pytest.mark.parametrize("name", WARPS)
def test_gradients(name, rng):
    torch = pytest.importorskip("torch")
    warp, (where, *size) = getattr(foveal, name), WARPS[name]
    inputs = [torch.tensor(x, requires_grad=True) for x in (rng.random((2, 4, 11, 13)), where)]
    shift = torch.tensor(FILLS).view(4, 1, 1)
    reference = warp(inputs[0] - shift, inputs[1], *size) + shift
    grad = torch.tensor(rng.random(reference.shape))
    expected = torch.autograd.grad(reference, inputs, grad)

    result = warp(*inputs, *size, fill=FILLS)
    torch.testing.assert_close(result, reference)
    torch.testing.assert_close(torch.autograd.grad(result, inputs, grad), expected)
    options = *size, "bilinear", "zeros", *[False] * len(size), FILLS, "channels_first", None
    native = getattr(_core, f"{name}_backward")(grad, *inputs, *options, True, True, True)
    torch.testing.assert_close(native, expected)
    with pytest.raises(foveal.InvalidArgument, match=r"once for each channel \(4\), got 3"):
        warp(*inputs, *size, fill=FILLS[:3])


def test_refusals():
    image = np.zeros((1, 2, 4, 4), np.uint8)
    for fill, message in [([], "empty"), ([1, 2, 3], "each channel"), ([1, np.nan], "got nan")]:
        with pytest.raises(foveal.InvalidArgument, match=f"^warp_affine: fill .*{message}"):
            foveal.warp_affine(image, *WARPS["warp_affine"], fill=fill)

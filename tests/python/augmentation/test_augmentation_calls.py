"""What the augmentations do with batches, views and bad arguments."""

import numpy as np
import pytest

import foveal
from foveal import _core

SHEAR = (1, 0.3, 0, 0.1, 1, 0)
# A call's arguments for each of three images.
CALLS = {
    "brightness": (foveal.adjust_brightness, [0.3, 1.2, 2], {}),
    "contrast": (foveal.adjust_contrast, [0.3, 1.2, 2], {}),
    "saturation": (foveal.adjust_saturation, [0.3, 1.2, 2], {}),
    "sharpness": (foveal.adjust_sharpness, [0.3, 1.2, 2], {}),
    "hue": (foveal.adjust_hue, [-0.3, 0.1, 0.5], {}),
    "posterize": (foveal.posterize, [0, 3, 8], {}),
    "solarize": (foveal.solarize, [0, 100, 256], {}),
    "gray": (foveal.to_grayscale, None, {}),
    "autocontrast": (foveal.autocontrast, None, {}),
    "equalize": (foveal.equalize, None, {}),
    "boxes": (foveal.gaussian_blur, [0, 0.7, 3], {}),
    "sampled": (foveal.gaussian_blur, [0, 0.7, 3], {"kernel_size": (3, 5)}),
    "transform": (foveal.pillow_transform, [SHEAR, SHEAR[::-1], np.flip(SHEAR) + 1], {"fill": 9}),
    "normalize": (
        lambda x, **options: foveal.normalize(x, (0.1, 0.2, 0.3), 2, **options),
        None,
        {},
    ),
}


@pytest.fixture
def batch(rng):
    return rng.integers(30, 200, (3, 3, 21, 37), np.uint8)


@pytest.mark.parametrize("name", CALLS)
def test_each_image_has_its_own_parameter(name, batch):
    function, values, options = CALLS[name]
    each = [[value] for value in values] if values else [[]] * 3
    expected = [function(image[None], *each[i], **options)[0] for i, image in enumerate(batch)]
    for kind in (list, np.array):
        result = function(batch, *([kind(values)] if values else []), **options)
        assert np.array_equal(result, expected)


@pytest.mark.parametrize("name", CALLS)
def test_views_and_layouts_give_the_same_pixels(name, batch):
    function, values, options = CALLS[name]

    def call(image, **more):
        return function(image, *([values] if values else []), **options, **more)

    expected = call(batch)
    padded = np.zeros((3, 21, 37, 4), np.uint8)
    padded[..., :3] = batch.transpose(0, 2, 3, 1)
    flipped = batch[::-1, ::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1, ::-1]
    for view in (padded[..., :3].transpose(0, 3, 1, 2), flipped, np.asfortranarray(batch)):
        assert np.array_equal(call(view), expected)
    repeated = np.broadcast_to(batch[:1, :1, :1], batch.shape)
    assert np.array_equal(call(repeated), call(repeated.copy()))

    interleaved = expected.transpose(0, 2, 3, 1)
    assert np.array_equal(call(batch, output_layout="channels_last"), interleaved)
    options = {**options, "layout": "channels_last"}
    assert np.array_equal(call(padded[..., :3], output_layout="channels_first"), expected)
    channels = expected.shape[1]
    around = np.full((3, 23, 37, channels + 1), 7, expected.dtype)
    out = around[:, 1:-1, :, :channels]
    assert call(padded[..., :3], out=out) is out
    assert np.array_equal(out, interleaved)
    out[...] = 7
    assert (around == 7).all()


@pytest.mark.parametrize("name", CALLS)
def test_an_empty_batch(name, batch):
    function, values, options = CALLS[name]
    assert function(batch[:0], *(values or [])[:1], **options).shape[::2] == (0, 21)


@pytest.mark.parametrize("channels", [2, 5])
def test_blur_and_transform_take_any_channels(channels, rng):
    batch = rng.integers(0, 256, (2, 11, 17, channels), np.uint8)
    blurred = foveal.gaussian_blur(batch, 1.5, layout="channels_last")
    warped = foveal.pillow_transform(batch, SHEAR, fill=range(channels), layout="channels_last")
    for c in range(channels):
        plane = batch[:, None, ..., c]
        assert np.array_equal(blurred[..., c], foveal.gaussian_blur(plane, 1.5)[:, 0])
        assert np.array_equal(warped[..., c], foveal.pillow_transform(plane, SHEAR, fill=c)[:, 0])


RGB = np.zeros((2, 3, 4, 5), np.uint8)
REFUSALS = [
    (lambda: foveal.invert(RGB[0]), r"invert: input must have shape \[N, C, H, W\]"),
    (lambda: foveal.equalize(RGB, layout="channels_last"), "equalize: .* 1 or 3 channels, got 5"),
    (lambda: foveal.invert(RGB.astype("float32")), "invert: input must be uint8, got float32"),
    (lambda: foveal.invert(RGB, out=RGB), "invert: out must not overlap input"),
    (lambda: foveal.adjust_hue(RGB, 0.6), "adjust_hue: factor must be from -0.5 to 0.5, got 0.6"),
    (lambda: foveal.adjust_hue(RGB, "red"), "adjust_hue: factor must be a number"),
    (lambda: foveal.adjust_hue(RGB, None), "adjust_hue: factor must be a number"),
    (lambda: foveal.adjust_contrast(RGB, np.nan), "adjust_contrast: factor must be finite"),
    (lambda: foveal.solarize(RGB, [1, 2, 3]), r"threshold .* once for each image \(2\), got 3"),
    (lambda: foveal.posterize(RGB, 9), "posterize: bits must be a whole number from 0 to 8"),
    (lambda: foveal.posterize(RGB, 2.5), "posterize: bits must be a whole number"),
    (lambda: foveal.normalize(RGB, [0, 0], 1), r"normalize: mean .* each channel \(3\), got 2"),
    (lambda: foveal.normalize(RGB, 0, 1e-60), "normalize: std must be finite and not 0"),
    (lambda: foveal.normalize(RGB, 0, 1, dtype="uint8"), "normalize: dtype must be"),
    (lambda: foveal.gaussian_blur(RGB, -1), "gaussian_blur: sigma must be from 0"),
    (lambda: foveal.gaussian_blur(RGB, [[1, 2, 3]]), "a row of sigma must have one value"),
    (lambda: foveal.gaussian_blur(RGB / 2, 1), "uint8 unless there is a kernel_size"),
    (lambda: foveal.gaussian_blur(RGB, 1, kernel_size=4), "kernel_size must be odd"),
    (lambda: foveal.gaussian_blur(RGB, 1, kernel_size=-3), "kernel_size must be odd"),
    (lambda: foveal.gaussian_blur(RGB, 1, kernel_size=(3, 3, 3)), "kernel_size must have one"),
    (
        lambda: _core.gaussian_blur_backward(RGB / 2, 1, None, "channels_first", None, None),
        "gaussian_blur_backward: kernel_size must be given",
    ),
    (lambda: foveal.pillow_transform(RGB, SHEAR[:5]), "rows of 6 or 8, got 5"),
    (lambda: foveal.pillow_transform(RGB, [np.inf] * 6), "coefficients must be finite"),
    (lambda: foveal.pillow_transform(RGB, SHEAR, (3,)), r"size must be \(height, width\)"),
    (lambda: foveal.pillow_transform(RGB, SHEAR, fill=256), "fill must be from 0 to 255"),
    (lambda: foveal.pillow_transform(RGB[:, :, :0], SHEAR, (2, 2)), "height must be at least 1"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS)
def test_refusals(call, message):
    with pytest.raises(foveal.Error, match=message):
        call()

"""The augmentations of uint8 equal Pillow's, bit for bit."""

import functools
import itertools

import numpy as np
import pytest
from PIL import Image, ImageFilter

import foveal
from support.augmentation import (
    ADJUSTMENTS,
    SIZES,
    every_color,
    maps,
    pictures,
    shift_hue,
    to_array,
    to_image,
)
from support.guarded import guarded

LAST = "channels_last"
FILTERS = {"nearest": Image.NEAREST, "bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}


def check(expected, function, pixels, *arguments, **options):
    """Interleaved and planar, with the input against a guard page on one side or the other."""
    interleaved = function(guarded(pixels[None]), *arguments, layout=LAST, **options)
    planar = function(guarded(pixels.transpose(2, 0, 1)[None], "start"), *arguments, **options)
    for result in (interleaved[0], planar[0].transpose(1, 2, 0)):
        assert np.array_equal(result, to_array(expected)), (pixels.shape, arguments, options)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_adjustments(name, channels, rng, simd_target):
    reference, values = ADJUSTMENTS[name]
    parameters = itertools.cycle([(value,) for value in values] if values else [()])
    for pixels in pictures(rng, channels):
        for parameter in itertools.islice(parameters, 2 if values else 1):
            check(
                reference(to_image(pixels), *parameter), getattr(foveal, name), pixels, *parameter
            )


@functools.cache
def every_color_adjusted():
    image = to_image(every_color())
    return to_array(shift_hue(image, 0.2)), to_array(image.convert("L"))


def test_every_color(simd_target):
    turned, gray = every_color_adjusted()
    colors = every_color()[None]
    assert np.array_equal(foveal.adjust_hue(colors, 0.2, layout=LAST)[0], turned)
    assert np.array_equal(foveal.to_grayscale(colors, layout=LAST)[0], gray)


def test_autocontrast_of_every_range():
    ranges = np.array(list(itertools.combinations(range(256), 2))[::7], np.uint8)
    batch = np.clip(np.arange(256, dtype=np.uint8), ranges[:, :1], ranges[:, 1:])[:, None, :, None]
    expected = [to_array(ADJUSTMENTS["autocontrast"][0](to_image(pixels))) for pixels in batch]
    assert np.array_equal(foveal.autocontrast(batch, layout=LAST), expected)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_gaussian_blur(channels, rng, simd_target):
    extremes = [
        0,
        1e-20,
        0.01,
        2**0.5,
        24.6,
        25.6,
        128.6,
        129.6,
        3000,
        1e6,
        (0, 2),
        (3, 0),
        (1, 40),
    ]
    sigmas = itertools.cycle(extremes)
    for pixels in pictures(rng, channels):
        for sigma in (next(sigmas), rng.uniform(0.1, 2), rng.uniform(2, 12)):
            expected = to_image(pixels).filter(ImageFilter.GaussianBlur(sigma))
            row = [sigma[::-1]] if isinstance(sigma, tuple) else sigma
            check(expected, foveal.gaussian_blur, pixels, row)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("mode", FILTERS)
def test_transform(mode, channels, rng, simd_target):
    for pixels in pictures(rng, channels, SIZES[::5] + SIZES[-9:-1]):
        height, width = pixels.shape[:2]
        size = tuple(rng.integers(1, 80, 2).tolist()) if rng.random() < 0.3 else (height, width)
        fill = tuple(rng.integers(0, 256, channels).tolist())
        for data in maps(rng, height, width):
            if mode == "nearest" and data[0] > 1e9:
                continue  # Pillow overflows an int.
            method = Image.AFFINE if len(data) == 6 else Image.PERSPECTIVE
            expected = to_image(pixels).transform(
                size[::-1], method, data, FILTERS[mode], fillcolor=fill
            )
            check(expected, foveal.pillow_transform, pixels, data, size, mode, fill=fill)


def test_a_horizon_inside_the_result(rng):
    pixels = rng.integers(0, 256, (40, 50, 3), np.uint8)
    data = (1, 0, -20, 0, 1, -30, -1 / 20.25, -1 / 300)
    expected = to_image(pixels).transform((50, 40), Image.PERSPECTIVE, data, Image.BICUBIC)
    check(expected, foveal.pillow_transform, pixels, data, mode="bicubic")


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_transform_where_float32_would_give_another_level(mode, rng, simd_target):
    """Steep edges make its error largest, and a million pixels come near enough to a level."""
    pixels = rng.choice(np.array([0, 1, 254, 255], np.uint8), (300, 300, 3))
    data = (0.21, 0.043, 2.7, -0.037, 0.23, 41.3)
    expected = to_image(pixels).transform((1000, 1000), Image.AFFINE, data, FILTERS[mode])
    check(expected, foveal.pillow_transform, pixels, data, (1000, 1000), mode)


def test_transform_beyond_fixed_point(rng, simd_target):
    pixels = rng.integers(0, 256, (2, 2**19 + 90, 1), np.uint8)
    data = (1.1, 0.1, 2**19 - 20.3, 0.01, 0.3, 0)
    for mode, resample in FILTERS.items():
        expected = to_image(pixels).transform((130, 7), Image.AFFINE, data, resample)
        check(expected, foveal.pillow_transform, pixels, data, (7, 130), mode)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_image_on_threads(threads, rng):
    foveal.set_num_threads(threads)
    pixels = rng.integers(20, 200, (701, 903, 3), np.uint8)
    image = to_image(pixels)
    for name, (reference, values) in ADJUSTMENTS.items():
        parameter = [values[5]] if values else []
        check(reference(image, *parameter), getattr(foveal, name), pixels, *parameter)
    check(image.filter(ImageFilter.GaussianBlur(2.5)), foveal.gaussian_blur, pixels, 2.5)
    data = maps(rng, 701, 903)[0]
    for mode, resample in FILTERS.items():
        expected = image.transform(image.size, Image.AFFINE, data, resample)
        check(expected, foveal.pillow_transform, pixels, data, mode=mode)

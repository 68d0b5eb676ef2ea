"""Antialiased uint8, against Pillow."""

import numpy as np
import pytest

import foveal
from foveal._bench.views import random_view
from foveal._pillow import pass_order_of
from support.guarded import guarded
from support.resizing import pillow_resize

MODES = ["bilinear", "bicubic", "lanczos", "box", "hamming"]


def resize_image(pixels, size, mode="bilinear", **options):
    return foveal.resize(pixels[None], size, mode, layout="channels_last", **options)[0]


def extreme_pixels(rng, shape):
    """Half are black or white, which makes the filters overshoot."""
    noise = rng.integers(0, 256, shape, dtype=np.uint8)
    return np.where(rng.random(shape) < 0.5, noise, (noise > 127) * np.uint8(255))


def random_side(rng):
    return int(np.exp(rng.uniform(0, np.log(200))))


@pytest.mark.parametrize("mode", MODES)
def test_equals_pillow_at_any_size(rng, simd_target, mode):
    for _ in range(120):
        channels = rng.choice([1, 2, 3, 3, 4, 5, 33])
        pixels = extreme_pixels(rng, (random_side(rng), random_side(rng), channels))
        size = tuple(side if rng.random() < 0.1 else random_side(rng) for side in pixels.shape[:2])
        expected = pillow_resize(pixels, size, mode)
        case = f"{pixels.shape} to {size}"
        np.testing.assert_array_equal(resize_image(pixels, size, mode), expected, case)
        planar = foveal.resize(pixels.transpose(2, 0, 1).copy()[None], size, mode)
        np.testing.assert_array_equal(planar[0].transpose(1, 2, 0), expected, case)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1080, 1920, 3), (224, 224)),
        ((90, 70, 3), (701, 903)),
        ((1300, 400, 3), (100, 390)),
        ((3000, 7, 1), (11, 5)),
        ((5, 9000, 3), (4, 2)),
    ],
)
def test_equals_pillow_on_large_images(rng, threads, shape, size):
    foveal.set_num_threads(threads)
    pixels = extreme_pixels(rng, shape)
    np.testing.assert_array_equal(
        resize_image(pixels, size, "bicubic"), pillow_resize(pixels, size, "bicubic")
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_planes_of_a_batch_stay_apart(rng, threads):
    foveal.set_num_threads(threads)
    batch = extreme_pixels(rng, (7, 40, 21, 45))
    for size in [(9, 30), (63, 50), (2, 44)]:
        expected = [pillow_resize(image.transpose(1, 2, 0), size, "lanczos") for image in batch]
        result = foveal.resize(batch, size, "lanczos", output_layout="channels_last")
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("order", "shape", "size", "vertical_first"),
    [
        ("horizontal_first", (1001, 10), (20, 7), False),
        ("pillow_12", (1000, 10), (999, 7), False),
        ("pillow_12", (1001, 10), (1000, 7), True),
        ("pillow_12", (1001, 10), (1002, 7), False),
        ("pillow_13", (300, 100), (200, 50), False),
        ("pillow_13", (301, 100), (200, 50), True),
        ("pillow_13", (300, 100), (299, 101), True),
        ("pillow_13", (300, 100), (301, 200), False),
    ],
)
def test_pass_order(rng, order, shape, size, vertical_first):
    pixels = extreme_pixels(rng, (*shape, 1))

    def in_two_steps(vertical_first):
        halfway = (size[0], shape[1]) if vertical_first else (shape[0], size[1])
        return pillow_resize(pillow_resize(pixels, halfway, "bilinear"), size, "bilinear")

    result = resize_image(pixels, size, pass_order=order)
    np.testing.assert_array_equal(result, in_two_steps(vertical_first))
    assert not np.array_equal(result, in_two_steps(not vertical_first))


def test_pass_order_of_each_pillow_release():
    releases = ["9.5.0.post1", "12.1.1", "12.2.0", "12.3.0", "13.0.0.dev0", "14.1.0"]
    orders = 2 * ["horizontal_first"] + 2 * ["pillow_12"] + 2 * ["pillow_13"]
    assert list(map(pass_order_of, releases)) == orders


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int16"])
def test_strides_change_nothing(rng, dtype):
    for _ in range(150):
        view = random_view(rng, rng.integers(0, 255, (3, 5, 40, 50)).astype(dtype))
        if view.ndim != 4 or view.size == 0:
            continue
        size = (random_side(rng) // 4 + 1, random_side(rng) // 2 + 1)
        options = [("nearest", False), ("bicubic", False), ("bilinear", True)][rng.integers(3)]
        expected = foveal.resize(view.copy(), size, *options)
        np.testing.assert_array_equal(foveal.resize(view, size, *options), expected)
        out = np.zeros(expected.shape[::-1], dtype).T[:, :, ::-1]
        assert foveal.resize(view, size, *options, out=out) is out
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_a_plane_is_resized_alike_in_any_company(rng, simd_target, dtype):
    """The number and the order of the channels decide which kernel runs."""
    for _ in range(60):
        shape = (rng.choice([1, 5]), rng.choice([2, 3, 4, 6, 9, 40]), *rng.integers(1, 30, 2))
        batch = (rng.random(shape) * 255).astype(dtype)
        if dtype != "uint8":
            batch[rng.random(shape) < 0.02] = np.inf
        size = (random_side(rng), random_side(rng) // 2 + 1)
        options = [("nearest", False), ("bilinear", True), *[("bilinear", False)] * 3][
            rng.integers(5)
        ]
        alone = foveal.resize(batch[-1:, -1:], size, *options)[0, 0]
        planar = foveal.resize(batch, size, *options)
        np.testing.assert_array_equal(planar[-1, -1], alone)
        pixels = guarded(batch.transpose(0, 2, 3, 1).copy(), "end")
        out = guarded(np.zeros((shape[0], *size, shape[1]), dtype), "end")
        foveal.resize(pixels, size, *options, layout="channels_last", out=out)
        np.testing.assert_array_equal(out.transpose(0, 3, 1, 2), planar)


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_stays_inside_its_buffers(rng, simd_target, side, dtype):
    for _ in range(40):
        shape = (2, *rng.integers(1, 70, 2), rng.choice([1, 3, 9]))
        pixels = rng.integers(0, 255, shape).astype(dtype)
        size = (random_side(rng) // 3 + 1, random_side(rng) // 2 + 1)
        for options in [("nearest", False), ("bilinear", False), ("lanczos", True)]:
            expected = foveal.resize(pixels, size, *options, layout="channels_last")
            out = guarded(np.zeros_like(expected), side)
            foveal.resize(guarded(pixels, side), size, *options, layout="channels_last", out=out)
            np.testing.assert_array_equal(out, expected)


@pytest.mark.slow
def test_more_than_2_31_elements():
    pixels = np.zeros((1, 1, 46400, 46400), np.uint8)
    pixels[0, 0, -2000:, -2000:] = 200
    for options in [("nearest", False), ("bilinear", False), ("bilinear", True)]:
        result = foveal.resize(pixels, (100, 100), *options)[0, 0]
        assert (result[-3:, -3:] == 200).all()
        assert not result[:90].any()

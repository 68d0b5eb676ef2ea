"""Coordinates that move through the image in order, for which the kernels take short cuts."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from support import sampling
from support.guarded import guarded
from support.sampling import MODES, PADDINGS, grid_sample_backward, random_image


def drifting_positions(size, order=1):
    """Each pixel's own, moved slowly by up to three, in odd multiples of 1/32."""
    own = sampling.own_positions(size)
    moved = own + 3 * np.sin(own.sum(axis=-1, keepdims=True) / 90 + 2 * np.arange(len(size)))
    return ((np.floor(moved[None, ::order] * 16) + 0.5) / 16).astype(np.float32)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.uint8, np.int16])
def test_adjacent_windows_give_the_bits_of_any_others(rng, simd_target, dtype, mode):
    for size, padding in zip([(9, 75), (1, 40), (2, 33)], PADDINGS, strict=True):
        image = guarded(random_image(rng, (1, 3, *size), dtype), "end")
        positions = drifting_positions(size)
        result = foveal.grid_sample(image, positions, mode, padding, coordinates="pixel")
        sampling.assert_rounded_from(result, sampling.sample(image, positions, mode, padding))
        mirrored = positions[:, :, ::-1]
        backwards = foveal.grid_sample(image, mirrored, mode, padding, coordinates="pixel")
        assert_array_equal(backwards[..., ::-1], result)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("side", ["start", "end"])
def test_zoomed_windows_up_to_the_corners(rng, simd_target, side, mode):
    """AVX-512 picks such taps from patches of 32 columns. Shuffled, the same samples fit none."""
    kinds = [(np.float32, 1), (np.float32, 4), (np.float32, 16), (np.uint8, 3), (np.uint8, 4)]
    views = zip([(5, 32), (6, 45), (7, 90)], [0.31, -1.1, 1.9], PADDINGS, strict=True)
    for (dtype, channels), (size, zoom, padding) in itertools.product(kinds, views):
        image = random_image(rng, (1, channels, *size), dtype)
        xs = np.arange(-2, size[1] + 2, abs(zoom))[:: int(np.sign(zoom))]
        ys = np.arange(-1.5, size[0] + 1, 0.4)[:, None] + xs / 40
        positions = np.float32(np.stack(np.broadcast_arrays(xs, ys), -1).reshape(1, 1, -1, 2))
        positions = (np.floor(positions * 16) + 0.5) / 16
        axis, layout = (-1, "channels_last") if dtype == np.uint8 else (1, "channels_first")
        array = guarded(np.moveaxis(image, 1, axis), side)
        order = rng.permutation(positions.shape[2])
        result, shuffled = (
            np.moveaxis(
                foveal.grid_sample(
                    array, guarded(at, side), mode, padding, coordinates="pixel", layout=layout
                ),
                axis,
                1,
            )
            for at in (positions, positions[:, :, order])
        )
        sampling.assert_rounded_from(result, sampling.sample(image, positions, mode, padding))
        assert_array_equal(shuffled, result[..., order])


@pytest.mark.parametrize("order", [1, -1], ids=["down", "up"])
@pytest.mark.parametrize(
    "shape", [(1, 1, 90, 530), (1, 5, 150, 90), (1, 19, 70, 90), (1, 8, 24, 16, 16)], ids=str
)
def test_images_that_are_packed_and_cleared_as_the_samples_advance(rng, simd_target, shape, order):
    image, grad = (random_image(rng, shape, np.float32) for _ in range(2))
    positions = drifting_positions(shape[2:], order)
    for mode, padding in [("bilinear", "zeros"), ("bicubic", "reflection")][: 6 - len(shape)]:
        foveal.set_num_threads(1)
        result = foveal.grid_sample(image, positions, mode, padding, coordinates="pixel")
        sampling.assert_rounded_from(result, sampling.sample(image, positions, mode, padding))
        expected = grid_sample_backward(grad, image, positions, mode, padding)
        exact = sampling.input_gradient(grad, shape, positions, mode, padding)
        assert_allclose(expected[0], exact, rtol=0, atol=5e-6)
        # The other way round, no windows are adjacent and no layer can wait.
        mirrored = (
            np.flip(grad, range(2, len(shape))),
            image,
            np.flip(positions, range(1, len(shape) - 1)),
        )
        by_grid = grid_sample_backward(*mirrored, mode, padding, wanted=(False, True))[1]
        assert_array_equal(np.flip(by_grid, range(1, len(shape) - 1)), expected[1])

        last = [np.ascontiguousarray(np.moveaxis(array, 1, -1)) for array in (grad, image)]
        for threads in (2, 3):
            foveal.set_num_threads(threads)
            results = grid_sample_backward(grad, image, positions, mode, padding)
            assert all(map(np.array_equal, results, expected))
            results = grid_sample_backward(*last, positions, mode, padding, layout="channels_last")
            assert_array_equal(np.moveaxis(results[0], -1, 1), expected[0])
            assert_array_equal(results[1], expected[1])


@pytest.mark.parametrize("size", [(32, 32), (31, 33)], ids=str)
def test_results_large_enough_for_non_temporal_stores(rng, simd_target, size):
    for channels, dtype in itertools.product([2, 16], [np.float32, np.float64]):
        arrays = [random_image(rng, (1, channels, *size), dtype) for _ in range(2)]
        arrays.append(drifting_positions(size))
        count = (9 << 20) // arrays[0].nbytes
        batch = [np.broadcast_to(array, (count, *array.shape[1:])) for array in arrays]
        small, large = (
            (foveal.grid_sample(*given[1:], coordinates="pixel"), *grid_sample_backward(*given))
            for given in (arrays, batch)
        )
        assert all((a == b).all() for a, b in zip(small, large, strict=True))


def test_few_samples_of_many_channels_in_either_layout(rng):
    """Groups of channels are then summed in place, side by side if the channels are last."""
    image = random_image(rng, (2, 37, 50, 60), np.float32)
    positions = sampling.positions_around(rng, 2, (50, 60), 300)
    grad = random_image(rng, (2, 37, 1, 300), np.float32)
    options = positions, "bilinear", "zeros"
    by_image, by_grid = grid_sample_backward(grad, image, *options)
    assert_allclose(by_image, sampling.input_gradient(grad, image.shape, *options), 0, 2e-6)
    assert_allclose(by_grid, sampling.position_gradient(grad, image, *options), 0, 1e-5)
    last = [np.ascontiguousarray(np.moveaxis(array, 1, -1)) for array in (grad, image)]
    results = grid_sample_backward(*last, *options, layout="channels_last")
    assert_array_equal(np.moveaxis(results[0], -1, 1), by_image)
    assert_array_equal(results[1], by_grid)


@pytest.mark.parametrize("mode", MODES)
def test_channels_that_overlap_the_rows(rng, simd_target, mode):
    windows = np.lib.stride_tricks.sliding_window_view(rng.random((1, 9, 60), np.float32), 16, 2)
    image, positions = np.moveaxis(windows, -1, 1), drifting_positions((9, 45))
    result, expected = (
        foveal.grid_sample(array, positions, mode, coordinates="pixel")
        for array in (image, image.copy())
    )
    assert_array_equal(result, expected)

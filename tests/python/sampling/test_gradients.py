import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from support import sampling
from support.sampling import MODES, PADDINGS, grid_sample_backward, positions_around, random_image


def arguments(rng, shape, count, dtype=np.float32):
    positions = positions_around(rng, shape[0], shape[2:], count)
    grad = random_image(rng, (*shape[:2], *positions.shape[1:-1]), dtype)
    return grad, random_image(rng, shape, dtype), positions.astype(dtype)


def assert_near(result, expected, tolerance):
    assert_allclose(result, expected, rtol=0, atol=tolerance * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", [(9, 13), (6, 7, 8), (1, 2), (2, 1, 3)], ids=str)
def test_gradients_match_the_reference(rng, simd_target, size, padding, mode):
    for channels, corners in [(1, False), (2, True), (3, False), (5, True), (19, False)]:
        grad, image, positions = arguments(rng, (2, channels, *size), 45)
        options = mode, padding, corners
        expected = (
            sampling.input_gradient(grad, image.shape, positions, *options),
            sampling.position_gradient(grad, image, positions, *options),
        )
        for image_type, grid_type in itertools.product([np.float32, np.float64], repeat=2):
            arrays = grad.astype(image_type), image.astype(image_type), positions.astype(grid_type)
            results = grid_sample_backward(*arrays, *options)
            assert [r.dtype for r in results] == [image_type, grid_type]
            for result, exact in zip(results, expected, strict=True):
                assert_near(result, exact, 1e-8 if image_type == grid_type == np.float64 else 2e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(2, 3, 9, 13), (2, 11, 9, 13), (1, 2, 5, 6, 7)], ids=str)
def test_layouts_and_strides_change_nothing(rng, simd_target, shape, mode):
    arrays = arguments(rng, shape, 300)
    expected = grid_sample_backward(*arrays, mode)
    for which in range(3):
        for variant in sampling.strided_variants(arrays[which]):
            results = grid_sample_backward(*arrays[:which], variant, *arrays[which + 1 :], mode)
            assert all(map(np.array_equal, results, expected))
    axes = {"channels_first": 1, "channels_last": -1}
    for layout, output_layout in itertools.product(axes, repeat=2):
        grad = np.ascontiguousarray(np.moveaxis(arrays[0], 1, axes[output_layout]))
        image = np.ascontiguousarray(np.moveaxis(arrays[1], 1, axes[layout]))
        by_image, by_grid = grid_sample_backward(
            grad, image, arrays[2], mode, layout=layout, output_layout=output_layout
        )
        assert_array_equal(np.moveaxis(by_image, axes[layout], 1), expected[0])
        assert_array_equal(by_grid, expected[1])


def test_a_broadcast_gradient(rng):
    for channels in (3, 9):
        grad, image, positions = arguments(rng, (2, channels, 9, 13), 100)
        ones = np.broadcast_to(np.float32(1), grad.shape)
        expected = grid_sample_backward(ones.copy(), image, positions)
        assert all(map(np.array_equal, grid_sample_backward(ones, image, positions), expected))


def test_either_gradient_can_be_skipped(rng):
    arrays = arguments(rng, (2, 3, 9, 13), 45)
    both = grid_sample_backward(*arrays)
    for wanted in itertools.product([False, True], repeat=2):
        results = grid_sample_backward(*arrays, wanted=wanted)
        for result, expected, is_wanted in zip(results, both, wanted, strict=True):
            assert np.array_equal(result, expected) if is_wanted else result is None


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("shape", [(1, 1, 31, 40), (1, 3, 7, 9), (1, 9, 5, 6, 7)], ids=str)
def test_sums_are_the_same_on_any_number_of_threads(rng, shape, padding, mode):
    """One image has too few planes for the threads, which then split its rows or slices."""
    grad, image, _ = arguments(rng, shape, 90_000 // shape[1])
    grid = rng.uniform(-1.3, 1.3, (1, *grad.shape[2:], len(shape) - 2)).astype(np.float32)
    grid[..., :4000, :] /= 4
    foveal.set_num_threads(1)
    expected = grid_sample_backward(grad, image, grid, mode, padding, True, "normalized")
    for threads in (2, 3, 8):
        foveal.set_num_threads(threads)
        results = grid_sample_backward(grad, image, grid, mode, padding, True, "normalized")
        assert all(map(np.array_equal, results, expected))


@pytest.mark.parametrize("shape", [(1, 3, 30, 40), (2, 10, 30, 40), (1, 5, 400, 400)], ids=str)
def test_an_output_of_many_tiles(rng, shape):
    image = random_image(rng, shape, np.float32)
    positions = positions_around(rng, shape[0], shape[2:], 19 * 523).reshape(-1, 19, 523, 2)
    grad = random_image(rng, (*shape[:2], 19, 523), np.float32)
    by_image, by_grid = grid_sample_backward(grad, image, positions.astype(np.float32))
    assert_near(
        by_image, sampling.input_gradient(grad, shape, positions, "bilinear", "zeros"), 2e-6
    )
    assert_near(
        by_grid, sampling.position_gradient(grad, image, positions, "bilinear", "zeros"), 2e-6
    )


def test_float16_is_summed_in_float32(rng, simd_target):
    arrays = arguments(rng, (1, 3, 4, 5), 5000, np.float16)
    wide = grid_sample_backward(*(array.astype(np.float32) for array in arrays))
    for result, expected in zip(grid_sample_backward(*arrays), wide, strict=True):
        assert_array_equal(result, expected.astype(np.float16), strict=True)


def test_a_large_mean_costs_no_precision(rng, simd_target):
    image = 4096 + rng.integers(0, 1024, (1, 16, 9, 13)).astype(np.float32) / 1024
    positions = rng.uniform(0, 8, (1, 1, 64, 2)).astype(np.float32)
    grad = random_image(rng, (1, 16, 1, 64), np.float32)
    expected = grid_sample_backward(grad, image - 4096, positions)[1]
    assert_near(grid_sample_backward(grad, image, positions)[1], expected, 1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_non_finite_coordinates_have_no_gradient(rng, simd_target, padding, mode):
    grad, image, positions = arguments(rng, (1, 2, 9, 13), 27)
    positions[..., 0] = np.resize([np.nan, np.inf, -np.inf], 27)
    by_image, by_grid = grid_sample_backward(grad, image, positions, mode, padding)
    assert not by_grid[..., 0].any()
    assert np.isfinite(by_grid).all()
    passed_on = 0 if padding == "zeros" else grad.sum()
    assert by_image.sum() == pytest.approx(passed_on, abs=1e-4)

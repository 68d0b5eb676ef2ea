"""Batches with few samples in each image, whose runs span several images."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from support import sampling
from support.guarded import guarded
from support.sampling import MODES, PADDINGS, grid_sample_backward, positions_around, random_image

# The input's shape, and the samples in each image. The batches end in a short stack.
BATCHES = [
    ((601, 1, 3, 4), 1),
    ((53, 1, 9, 12), 81),
    ((70, 3, 6, 1), 7),
    ((5, 4, 7, 9), 128),
    ((45, 2, 3, 4, 5), 12),
]


def sample(image, positions, *options, **keywords):
    return foveal.grid_sample(image, positions, *options, coordinates="pixel", **keywords)


def scattered_positions(rng, shape, count):
    some = positions_around(rng, shape[0], shape[2:], 3 * count)
    return rng.permuted(some, axis=-2)[..., :count, :].astype(np.float32)


@pytest.mark.parametrize(("shape", "count"), BATCHES, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.uint8])
def test_each_image_gets_the_bits_it_would_get_alone(rng, simd_target, shape, count, dtype):
    image = guarded(random_image(rng, shape, dtype), "end")
    positions = guarded(scattered_positions(rng, shape, count), "end")
    for options in itertools.product(MODES, PADDINGS):
        alone = [sample(image[n, None], positions[n, None], *options) for n in range(len(image))]
        assert_array_equal(sample(image, positions, *options), np.concatenate(alone))


def test_any_strides(rng):
    image = random_image(rng, (40, 2, 5, 6), np.float32)
    positions = scattered_positions(rng, image.shape, 9)
    expected = sample(image, positions)
    for variant in sampling.strided_variants(image):
        assert_array_equal(sample(variant, positions), expected)
    for variant in sampling.strided_variants(positions):
        assert_array_equal(sample(image, variant), expected)
    for out in sampling.strided_variants(np.zeros_like(expected)):
        assert_array_equal(sample(image, positions, out=out), expected)
    shared = np.broadcast_to(image[:1], image.shape)
    assert_array_equal(sample(shared, positions), sample(shared.copy(), positions))


def test_images_too_far_apart_for_one_stack(rng):
    image = random_image(rng, (4, 1, 5, 6), np.uint8)
    pitch = 2**30 + 1
    far_apart = as_strided(np.empty(3 * pitch + 30, np.uint8), image.shape, (pitch, 30, 6, 1))
    far_apart[...] = image
    positions = scattered_positions(rng, image.shape, 16)
    assert_array_equal(sample(far_apart, positions), sample(image, positions))


@pytest.mark.parametrize(("shape", "count"), BATCHES, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gradients(rng, simd_target, shape, count, dtype):
    image = guarded(random_image(rng, shape, dtype), "end")
    positions = scattered_positions(rng, shape, count).astype(dtype)
    grad = guarded(random_image(rng, (*shape[:2], *positions.shape[1:-1]), dtype), "end")
    for mode, padding in zip(MODES, PADDINGS[1:] + PADDINGS[:1], strict=True):
        options = positions, mode, padding
        by_image, by_grid = grid_sample_backward(grad, image, *options)
        assert_allclose(by_image, sampling.input_gradient(grad, shape, *options), 0, 1e-5)
        assert_allclose(by_grid, sampling.position_gradient(grad, image, *options), 0, 1e-5)
        for variant in sampling.strided_variants(image):
            other = grid_sample_backward(grad, variant, *options)
            assert_array_equal(other[0], by_image)
            assert_array_equal(other[1], by_grid)
        only_image = grid_sample_backward(grad, image, *options, wanted=(True, False))[0]
        only_grid = grid_sample_backward(grad, image, *options, wanted=(False, True))[1]
        assert_array_equal(only_image, by_image)
        assert_array_equal(only_grid, by_grid)


def test_windows_that_follow_each_other_from_image_to_image(rng, simd_target):
    image = random_image(rng, (16, 1, 3, 40), np.float32)
    x = np.arange(32, dtype=np.float32).reshape(16, 1, 2) + 0.25
    positions = np.stack([x, np.full_like(x, 0.5)], axis=-1)
    grad = random_image(rng, (16, 1, 1, 2), np.float32)
    expected = sampling.input_gradient(grad, image.shape, positions, "bilinear", "zeros")
    assert_allclose(grid_sample_backward(grad, image, positions)[0], expected, 0, 1e-6)


def test_threads_change_no_bit(rng):
    image = random_image(rng, (3000, 2, 6, 7), np.float32)
    positions = scattered_positions(rng, image.shape, 25)
    grad = random_image(rng, (3000, 2, 1, 25), np.float32)
    results = []
    for threads in (1, 3):
        foveal.set_num_threads(threads)
        results.append([sample(image, positions), *grid_sample_backward(grad, image, positions)])
    assert all(map(np.array_equal, *results))

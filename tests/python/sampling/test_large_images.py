"""Images beyond the vector kernels' 32-bit offsets and float positions."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from foveal import _core
from support import sampling
from support.sampling import MODES, PADDINGS, positions_around, random_image


def spread_out(image):
    """The same pixels with more than 2^31 elements from the first row to the last.

    The memory between them is never touched, so it takes no room.
    """
    pitch = 2**31 // (image.shape[2] - 1) + 1
    memory = np.empty(pitch * (image.shape[2] - 1) + image.size, image.dtype)
    strides = list(image.strides)
    strides[2] = pitch * image.itemsize
    view = as_strided(memory, image.shape, strides)
    view[...] = image
    return view


@pytest.mark.parametrize("size", [(5, 9), (3, 4, 5)], ids=str)
def test_offsets_beyond_32_bits(rng, size):
    image = random_image(rng, (2, 2, *size), np.uint8)
    far_apart = spread_out(image)
    positions = positions_around(rng, 2, size, 60)
    flow = rng.normal(0, 2, (2, *size, len(size))).astype(np.float32)
    matrix = np.eye(len(size), len(size) + 1) + rng.uniform(-0.3, 0.3, (len(size), len(size) + 1))
    for mode, padding in itertools.product(MODES, PADDINGS):
        result = foveal.grid_sample(far_apart, positions, mode, padding, coordinates="pixel")
        sampling.assert_rounded_from(result, sampling.sample(image, positions, mode, padding))
        for warp, arguments in [(foveal.warp_flow, [flow]), (foveal.warp_affine, [matrix, size])]:
            ours, expected = (
                warp(x, *arguments, mode, padding, fill=7) for x in (far_apart, image)
            )
            assert_allclose(ours.astype(int), expected, atol=1)


def test_channels_that_are_packed_beyond_the_caches(rng):
    volume = rng.random((1, 9, 70, 90, 91), np.float32)
    grid = rng.uniform(-1.1, 1.1, (1, 50, 80, 81, 3)).astype(np.float32)
    planes = [foveal.grid_sample(volume[:, [channel]], grid) for channel in range(9)]
    assert_allclose(foveal.grid_sample(volume, grid), np.concatenate(planes, 1), atol=1e-6)


def test_gradients_of_a_row_beyond_float_positions(rng):
    """All samples fall in the row's first pixels, so a short image has the same gradients."""
    short = random_image(rng, (1, 1, 1, 40), np.float32)
    long = np.zeros((1, 1, 1, 2**24 + 1), np.float32)
    long[..., :40] = short
    grad = random_image(rng, (1, 1, 3, 9), np.float32)
    matrix = np.array([[1.7, 0.3, -1.2], [0.1, 0.2, -0.45], [0.01, 0.02, 1]])
    flow = rng.normal(0, 1, (1, 3, 9, 2))
    for mode, padding in zip(MODES, ["border", "zeros", "reflection"], strict=True):
        for backward, field, options in [
            (_core.warp_flow_backward, flow, (mode, padding)),
            (_core.warp_perspective_backward, matrix, ((3, 9), mode, padding, True)),
        ]:
            rest = *options, 0.5, "channels_first", None, True, True, True
            ours, expected = (backward(grad, image, field, *rest) for image in (long, short))
            assert_allclose(ours[0][..., :40], expected[0], atol=1e-5)
            assert_allclose(ours[1], expected[1], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [(1, 1, 46400, 46400), (1, 3, 30000, 30000), (3, 1, 30000, 30000), (1, 1, 1, 2**31 + 64)],
)
def test_more_than_two_billion_elements(rng, shape):
    image = np.zeros(shape, np.uint8)
    corner = random_image(rng, (*shape[:2], min(shape[2], 16), 16), np.uint8)
    image[..., -16:, -16:] = corner
    local = 2 + rng.integers(0, 16 * 16, (shape[0], 5, 40, 2)) / 16
    local[..., 1] -= 2 * (shape[2] == 1)
    start = np.array([shape[3] - 16, shape[2] - corner.shape[2]])
    for mode, padding in itertools.product(MODES, PADDINGS[:2]):
        result = foveal.grid_sample(image, local + start, mode, padding, coordinates="pixel")
        sampling.assert_rounded_from(result, sampling.sample(corner, local, mode, padding))


@pytest.mark.slow
def test_a_result_of_more_than_two_billion_elements():
    image = np.arange(1, 5, dtype=np.uint8).reshape(1, 1, 2, 2)
    side = 46400
    to_last_corner = [[1, 0, side - 2], [0, 1, side - 2]]
    result = foveal.warp_affine(image, to_last_corner, (side, side))
    assert_array_equal(result[..., -2:, -2:], image)
    assert np.count_nonzero(result) == 4

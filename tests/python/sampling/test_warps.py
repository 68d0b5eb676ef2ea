import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from foveal import _core
from support import sampling
from support.sampling import MODES, PADDINGS, own_positions, random_image

# The name, the matrix's shape, the input's size and the result's.
MATRIX_WARPS = [
    ("warp_affine", (2, 3), (17, 23), (14, 27)),
    ("warp_affine", (3, 4), (7, 8, 19), (5, 9, 17)),
    ("warp_perspective", (3, 3), (17, 23), (14, 27)),
]


def random_matrices(rng, batch, shape):
    matrices = np.eye(*shape) + rng.uniform(-0.2, 0.2, (batch, *shape))
    matrices[:, : shape[1] - 1, -1] *= 15
    matrices[:, shape[1] - 1 :, :-1] /= 30
    return matrices


def positions_of(matrices, size, inverse):
    square = np.tile(np.eye(len(size) + 1), (len(matrices), 1, 1))
    square[:, : matrices.shape[1]] = matrices
    pixels = np.concatenate([own_positions(size), np.ones((*size, 1))], axis=-1)
    mapped = np.einsum("nrc,...c->n...r", square if inverse else np.linalg.inv(square), pixels)
    return mapped[..., :-1] / mapped[..., -1:]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "shape", "size", "output_size"), MATRIX_WARPS)
def test_matrix_warps_match_the_reference(rng, simd_target, name, shape, size, output_size, mode):
    matrices = random_matrices(rng, 2, shape)
    dtypes = [np.float32, np.uint8, np.float64, np.uint8, np.float32, np.int16]
    for padding, inverse, dtype in zip(PADDINGS * 2, [False, True] * 3, dtypes, strict=True):
        image = random_image(rng, (2, 3, *size), dtype)
        result = getattr(foveal, name)(
            image, matrices, output_size, mode, padding, inverse=inverse, fill=2
        )
        positions = positions_of(matrices, output_size, inverse)
        sampling.assert_rounded_from(
            result, sampling.sample(image, positions, mode, padding, fill=2)
        )


@pytest.mark.parametrize(
    "size", [(3, 1), (40, 3), (9, 700), (1, 3000), (3, 2, 5), (4, 30, 9)], ids=str
)
def test_outputs_of_any_proportions(rng, simd_target, size):
    dims = len(size)
    image = random_image(rng, (2, 2, *[6] * dims), np.float32)
    matrices = random_matrices(rng, 2, (dims, dims + 1))
    matrices[..., :dims] *= 6 / np.array(size[::-1])
    positions = positions_of(matrices, size, inverse=True)
    expected = foveal.grid_sample(image, positions, coordinates="pixel")
    assert_allclose(foveal.warp_affine(image, matrices, size, inverse=True), expected, atol=1e-6)
    assert_allclose(foveal.warp_flow(image, positions - own_positions(size)), expected, atol=1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [(11, 37), (4, 5, 21)], ids=str)
@pytest.mark.parametrize("flow_type", [np.float32, np.float64, np.float16])
def test_a_flow_is_a_grid_of_own_positions_plus_flow(rng, simd_target, flow_type, size, mode):
    image = random_image(rng, (2, 3, *size), np.float32)
    flow = rng.normal(0, 1, (2, *size, len(size))).astype(flow_type)
    planar = np.moveaxis(np.ascontiguousarray(np.moveaxis(flow, -1, 1)), 1, -1)
    grid = own_positions(size).astype(np.promote_types(flow_type, np.float32)) + flow
    for padding, field in itertools.product(PADDINGS, [flow, planar]):
        expected = foveal.grid_sample(image, grid, mode, padding, coordinates="pixel")
        assert_array_equal(foveal.warp_flow(image, field, mode, padding), expected)
        options = mode, padding, 0, "channels_first", None, True, True, True
        by_image, by_flow = _core.warp_flow_backward(expected, image, field, *options)
        gradients = sampling.grid_sample_backward(expected, image, grid, mode, padding)
        assert_array_equal(by_image, gradients[0])
        assert_array_equal(by_flow, gradients[1].astype(flow_type))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.uint8, np.uint16])
def test_the_identity_returns_its_input_exactly(rng, simd_target, dtype, mode):
    fill = np.nan if np.issubdtype(dtype, np.floating) else 9
    for size, channels, padding in itertools.product([(5, 1001), (3, 4, 19)], [3, 8], PADDINGS):
        image, dims = random_image(rng, (1, channels, *size), dtype), len(size)
        pixels = own_positions(size).astype(np.float32)[None]
        results = [
            foveal.grid_sample(image, pixels, mode, padding, coordinates="pixel"),
            foveal.warp_flow(image, 0 * pixels, mode, padding, fill=fill),
            foveal.warp_affine(image, np.eye(dims, dims + 1), size, mode, padding, fill=fill),
        ]
        if dims == 2:
            results.append(
                foveal.warp_perspective(image, np.eye(3), size, mode, padding, fill=fill)
            )
        assert all(np.array_equal(result, image) for result in results)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("dtype", "fill", "stored"),
    [
        (np.float32, 0.1, 0.1),
        (np.float16, np.nan, np.nan),
        (np.uint8, 300, 255),
        (np.int16, -2.5, -2),
    ],
)
def test_far_outside_is_exactly_the_fill(rng, simd_target, dtype, fill, stored, mode):
    for channels, layout in itertools.product([1, 3, 9], ["channels_first", "channels_last"]):
        image = random_image(rng, (1, *[channels] * 3), dtype)
        shift = [[1, 0, 12.3], [0, 1, 0.37]]
        result = foveal.warp_affine(image, shift, (9, 10), mode, fill=fill, layout=layout)
        assert_array_equal(result, dtype(stored))


def test_a_matrix_may_be_shared_strided_or_of_integers(rng):
    image = random_image(rng, (3, 2, 9, 11), np.float32)
    expected = np.zeros_like(image)
    expected[..., 1:, 2:] = image[..., :-1, :-2]
    shift = np.array([[1, 0, 2], [0, 1, 1]])
    matrices = [shift.tolist(), shift.astype(np.float16), np.stack([shift] * 3).astype(np.int32)]
    for matrix in matrices + sampling.strided_variants(shift.astype(np.float64)):
        assert_array_equal(foveal.warp_affine(image, matrix, (9, 11)), expected)


def test_the_horizon_of_a_perspective_is_outside(rng, simd_target):
    image = 1 + rng.random((1, 1, 20, 20))
    matrix = np.array([[1, 0, 0], [0, 1, 0], [0, -0.25, 1]])
    result = foveal.warp_perspective(image, matrix, (9, 20), inverse=True)
    assert not result[0, 0, 4:].any()
    options = (9, 20), "bilinear", "zeros", True, 0, "channels_first", None, True, True, True
    for gradient in _core.warp_perspective_backward(result + 1, image, matrix, *options):
        assert np.isfinite(gradient).all()


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("name", "shape", "size", "output_size"), MATRIX_WARPS)
def test_gradients_match_finite_differences(rng, name, shape, size, output_size, shared, mode):
    image = random_image(rng, (2, 3, *size), np.float64)
    grad = random_image(rng, (2, 3, *output_size), np.float64)
    matrix = random_matrices(rng, 2, shape)[0 if shared else slice(None)]
    for padding, inverse in zip(PADDINGS, [False, True, False], strict=True):
        options = output_size, mode, padding, inverse, 0.5, "channels_first", None

        def loss(*arrays, options=options):
            return (grad * getattr(_core, name)(*arrays, *options, None)).sum()

        backward = getattr(_core, f"{name}_backward")
        by_image, by_matrix = backward(grad, image, matrix, *options, True, True, True)
        steps = 1e-9 * np.eye(matrix.size).reshape(-1, *matrix.shape)
        derivatives = [(loss(image, matrix + s) - loss(image, matrix - s)) / 2e-9 for s in steps]
        assert_allclose(by_matrix, np.reshape(derivatives, matrix.shape), rtol=1e-5, atol=1e-3)
        change = rng.normal(size=image.shape)
        difference = loss(image + change, matrix) - loss(image, matrix)
        assert (by_image * change).sum() == pytest.approx(difference)


def test_a_matrix_gradient_is_the_same_on_any_number_of_threads(rng):
    image = random_image(rng, (2, 2, 90, 600), np.float32)
    matrix = random_matrices(rng, 1, (2, 3))[0]
    options = (90, 600), "bilinear", "zeros", True, 0, "channels_first", None, False, True, True
    results = []
    for threads in (1, 2, 5):
        foveal.set_num_threads(threads)
        results.append(_core.warp_affine_backward(image, image, matrix, *options)[1])
    assert all(np.array_equal(result, results[0]) for result in results)
    positions = positions_of(np.stack([matrix] * 2), (90, 600), inverse=True)
    by_position = sampling.grid_sample_backward(*[image.astype(np.float64)] * 2, positions)[1]
    pixels = np.concatenate([own_positions((90, 600)), np.ones((90, 600, 1))], axis=-1)
    exact, magnitude = (
        np.einsum("nhwr,hwc->rc", g, pixels) for g in (by_position, abs(by_position))
    )
    # The terms' float32 rounding errors mostly cancel, as do the terms.
    assert (abs(results[0] - exact) < 1e-8 * magnitude).all()


def test_the_conventions_are_opencvs(rng):
    cv2 = pytest.importorskip("cv2")
    image = cv2.GaussianBlur(rng.integers(0, 256, (60, 80, 3), np.uint8), (0, 0), 3)
    borders = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT]
    warps = [
        (foveal.warp_affine, cv2.warpAffine, (2, 3)),
        (foveal.warp_perspective, cv2.warpPerspective, (3, 3)),
    ]
    for (ours, theirs, shape), (padding, border) in itertools.product(
        warps, zip(PADDINGS, borders, strict=True)
    ):
        matrix = random_matrices(rng, 1, shape)[0]
        result = ours(
            image[None], matrix, (50, 90), "bilinear", padding, fill=128, layout="channels_last"
        )
        expected = theirs(image, matrix, (90, 50), borderMode=border, borderValue=(128,) * 3)
        assert_allclose(result[0].astype(int), expected, atol=1)

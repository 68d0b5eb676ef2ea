import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from support import sampling
from support.guarded import guarded
from support.sampling import MODES, PADDINGS, positions_around, random_image

DTYPES = [np.float32, np.float64, np.float16, np.uint8, np.int16, np.uint16]
SIZES = [(9, 13), (6, 7, 8)]


def at_pixels(image, positions, *options, **keywords):
    return foveal.grid_sample(image, positions, *options, coordinates="pixel", **keywords)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [*SIZES, (1, 1), (2, 1), (1, 5), (2, 2), (1, 2, 3)], ids=str)
def test_every_option_matches_the_reference(rng, simd_target, size, mode):
    image = random_image(rng, (2, 2, *size), np.float64)
    grid = rng.uniform(-2.5, 2.5, (2, *[3] * (len(size) - 1), 13, len(size)))
    grid[0] /= 4
    for padding, corners in itertools.product(PADDINGS, [False, True]):
        for image_type, grid_type in itertools.product([np.float32, np.float64], repeat=2):
            arrays = image.astype(image_type), grid.astype(grid_type)
            positions = sampling.to_pixels(arrays[1], size, corners)
            expected = sampling.sample(arrays[0], positions, mode, padding, corners)
            result = foveal.grid_sample(*arrays, mode, padding, corners)
            assert result.dtype == image_type
            exact = image_type == grid_type == np.float64
            assert_allclose(result, expected, rtol=0, atol=1e-13 if exact else 3e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_in_every_layout(rng, simd_target, dtype, size, mode):
    """The channel counts and layouts reach every kernel, which must all give the same bits."""
    for channels, padding in zip([1, 2, 3, 4, 5, 8, 27], itertools.cycle(PADDINGS)):
        image = random_image(rng, (2, channels, *size), dtype)
        positions = positions_around(rng, 2, size, 141).astype(np.float32)
        result = at_pixels(image, positions, mode, padding)
        assert result.dtype == dtype
        sampling.assert_rounded_from(result, sampling.sample(image, positions, mode, padding))

        few = at_pixels(image, positions[..., :61, :], mode, padding)  # Too few to repack for.
        assert_array_equal(few, result[..., :61])
        last = np.ascontiguousarray(np.moveaxis(image, 1, -1))
        for array, layout in [(image, "channels_first"), (last, "channels_last")]:
            for output_layout, axis in [("channels_first", 1), ("channels_last", -1)]:
                layouts = {"layout": layout, "output_layout": output_layout}
                other = at_pixels(array, positions, mode, padding, **layouts)
                assert other.flags.c_contiguous
                assert_array_equal(np.moveaxis(other, axis, 1), result)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("channels", [3, 9])
def test_strides_change_nothing(rng, channels, size, mode):
    image = random_image(rng, (2, channels, *size), np.float32)
    grid = rng.uniform(-1.1, 1.1, (2, *size, len(size))).astype(np.float32)
    expected = foveal.grid_sample(image, grid, mode)
    for variant in sampling.strided_variants(image):
        assert_array_equal(foveal.grid_sample(variant, grid, mode), expected)
    planar = np.moveaxis(np.ascontiguousarray(np.moveaxis(grid, -1, 1)), 1, -1)
    for variant in [planar, *sampling.strided_variants(grid)]:
        assert_array_equal(foveal.grid_sample(image, variant, mode), expected)
    outputs = sampling.strided_variants(np.zeros_like(expected))
    for out in [*outputs, sampling.channels_last_in_memory(np.zeros_like(expected))]:
        assert foveal.grid_sample(image, grid, mode, out=out) is out
        assert_array_equal(out, expected)


@pytest.mark.parametrize("mode", MODES)
def test_broadcast_arguments(rng, mode):
    arrays = random_image(rng, (2, 9, 7, 8), np.float32), rng.uniform(-1, 1, (2, 12, 12, 2))
    for which, axis in itertools.product(range(2), range(4)):
        views = list(arrays)
        views[which] = np.broadcast_to(arrays[which].take([0], axis), arrays[which].shape)
        expected = foveal.grid_sample(*map(np.ascontiguousarray, views), mode)
        assert_array_equal(foveal.grid_sample(*views, mode), expected)


def test_out_with_gaps_between_pixels_keeps_them(rng):
    for channels, dtype, mode in itertools.product([3, 8], [np.uint8, np.float32], MODES):
        image = random_image(rng, (1, 12, 40, channels), dtype)
        grid = rng.uniform(-0.7, 0.7, (1, 9, 24, 2))
        wider = np.full((1, 9, 24, channels + 1), 7, dtype)
        foveal.grid_sample(image, grid, mode, layout="channels_last", out=wider[..., :-1])
        expected = foveal.grid_sample(image, grid, mode, layout="channels_last")
        assert_array_equal(wider[..., :-1], expected)
        assert (wider[..., -1] == 7).all()


@pytest.mark.parametrize(
    ("shape", "size"),
    [((1, 3, 40, 50), (70, 531)), ((3, 20, 30, 30), (90, 91)), ((1, 300, 9, 9), (23, 23))],
)
@pytest.mark.parametrize("mode", MODES[:2])
def test_many_tiles_on_any_number_of_threads(rng, shape, size, mode):
    image = random_image(rng, shape, np.float32)
    grid = rng.uniform(-1.1, 1.1, (shape[0], *size, 2)).astype(np.float32)
    foveal.set_num_threads(1)
    expected = foveal.grid_sample(image, grid, mode)
    positions = sampling.to_pixels(grid, shape[2:], False)
    sampling.assert_rounded_from(expected, sampling.sample(image, positions, mode, "zeros"))
    for threads in (2, 5):
        foveal.set_num_threads(threads)
        for array in (image, sampling.channels_last_in_memory(image)):
            assert_array_equal(foveal.grid_sample(array, grid, mode), expected)
            last = foveal.grid_sample(array, grid, mode, output_layout="channels_last")
            assert_array_equal(np.moveaxis(last, -1, 1), expected)


@pytest.mark.parametrize("output_layout", ["channels_first", "channels_last"])
def test_a_result_large_enough_for_non_temporal_stores(rng, simd_target, output_layout):
    image = sampling.channels_last_in_memory(random_image(rng, (1, 64, 16, 16), np.float32))
    grid = rng.uniform(-1.1, 1.1, (1, 16, 16, 2)).astype(np.float32)
    small = foveal.grid_sample(image, grid, output_layout=output_layout)
    batch = [np.broadcast_to(array, (256, *array.shape[1:])) for array in (image, grid)]
    assert (foveal.grid_sample(*batch, output_layout=output_layout) == small).all()


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_labels_are_copied_exactly(rng, simd_target, size, dtype):
    labels = random_image(rng, (1, 3, *size), dtype)
    positions = positions_around(rng, 1, size, 77)
    numbers = np.arange(labels.size).reshape(labels.shape)
    picked = sampling.sample(numbers, positions, "nearest", "zeros", fill=-1).astype(int)
    for array in (labels, sampling.channels_last_in_memory(labels)):
        assert_array_equal(at_pixels(array, positions, "nearest"), np.append(labels, 0)[picked])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4, 8])
def test_integers_round_half_to_even_and_saturate(simd_target, dtype, channels):
    def along_row(values, mode):
        image = np.tile(np.array(values, dtype)[:, None], (1, 4, 1, channels))
        halves = np.stack([np.arange(1, 33) + 0.5, np.ones(32)], axis=-1)[None, None]
        return at_pixels(image, halves, mode, layout="channels_last")[0, 0, :, -1]

    assert_array_equal(along_row(range(40), "bilinear"), np.arange(1, 33) + np.arange(1, 33) % 2)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    overshoot = along_row([low, high, high, low] * 10, "bicubic")
    assert (overshoot[0::4] == high).all()
    assert (overshoot[2::4] == low).all()


def test_nearest_rounds_half_to_even(simd_target):
    image = np.arange(1, 21, dtype=np.float32).reshape(1, 1, 1, 20)
    xs = np.arange(-1, 20) + 0.5
    positions = np.stack([xs, 0 * xs], axis=-1)[None, None]
    expected = np.append(image, 0)[np.rint(xs).astype(int)]
    assert_array_equal(at_pixels(image, positions, "nearest").ravel(), expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("grid_type", [np.float32, np.float64])
def test_huge_and_non_finite_coordinates(rng, simd_target, grid_type, size, mode):
    image = 1 + rng.random((1, 1, *size), np.float32)
    row = image[(0, 0, *[2] * (len(size) - 1))]
    xs = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e10, -1e10, 2.0**31, 2.0**32 + 512])
    positions = np.full((1, *[1] * (len(size) - 1), len(xs), len(size)), 2, grid_type)
    positions[..., 0] = xs
    assert not at_pixels(image, positions, mode, "zeros").any()
    assert_array_equal(at_pixels(image, positions, mode, "border").ravel(), row[-1 * (xs > 0)])
    reflected = at_pixels(image, positions, mode, "reflection").ravel()
    assert_array_equal(reflected[:3], row[0])
    assert ((reflected > 0.5) & (reflected < 2.5)).all()
    assert not foveal.grid_sample(image, positions, mode).any()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("channels", [1, 3, 8])
def test_a_nan_pixel_reaches_only_its_own_windows(rng, simd_target, channels, mode):
    image = random_image(rng, (1, channels, 9, 13), np.float32)
    image[..., ::8, ::12] = np.nan
    positions = positions_around(rng, 1, (9, 13), 600)
    for padding in ["zeros"] if mode == "bilinear" else PADDINGS:
        expected = np.isnan(sampling.sample(image, positions, mode, padding))
        for array in (image, sampling.channels_last_in_memory(image)):
            assert_array_equal(np.isnan(at_pixels(array, positions, mode, padding)), expected)


def test_float16_keeps_every_value(simd_target):
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    image = np.tile(values.reshape(1, -1, 1, 1), (1, 1, 2, 2))
    centres = np.full((1, 1, 8, 2), 0.5, np.float32)
    for array in (image, sampling.channels_last_in_memory(image)):
        assert_array_equal(at_pixels(array, centres)[0, :, 0, 0], values)


def test_a_large_float16_image_of_ones():
    grid = np.array([[[[0, 0.5]]]], np.float16)
    assert foveal.grid_sample(np.ones((1, 1, 256, 256), np.float16), grid).item() == 1


def test_a_float16_grid_is_read_in_float32(rng, simd_target):
    image = random_image(rng, (1, 2, 300, 300), np.float32)
    grid = rng.uniform(-1, 1, (1, 5, 7, 2)).astype(np.float16)
    expected = foveal.grid_sample(image, grid.astype(np.float32))
    assert_array_equal(foveal.grid_sample(image, grid), expected)


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int16])
@pytest.mark.parametrize("size", [(5, 9), (1, 1), (4, 4, 5)], ids=str)
def test_no_access_outside_the_buffers(rng, simd_target, size, dtype, side):
    # Equal positions fill the widest vector, so that the fast paths go right up to each corner.
    steps = [[-1, -0.5, 0, 0.5, 1, 1.5, s - 3.5, s - 2.5, s - 1.5, s - 1, s] for s in size[::-1]]
    corners = np.repeat(np.array(steps).T, 16, axis=0)
    last_row = np.where(np.arange(len(size)) == 0, corners, np.array(size[::-1]) - 1.5)
    wild = rng.choice([np.nan, np.inf, -np.inf, 3e38, -1e10, 2.0**31, 0], (45, len(size)))
    points = np.concatenate([corners, last_row, wild]).astype(np.float32)
    positions = guarded(points.reshape(1, *[1] * (len(size) - 1), -1, len(size)), side)
    for channels, mode, padding in itertools.product([1, 3, 4, 9], MODES, PADDINGS):
        image = random_image(rng, (1, channels, *size), dtype)
        expected = at_pixels(image, positions, mode, padding)
        for layout, axis in [("channels_first", 1), ("channels_last", -1)]:
            out = guarded(np.zeros_like(np.moveaxis(expected, 1, axis)), side)
            array = guarded(np.moveaxis(image, 1, axis), side)
            at_pixels(array, positions, mode, padding, layout=layout, out=out)
            assert np.array_equal(np.moveaxis(out, axis, 1), expected)
            if image.dtype.kind == "f":
                sampling.grid_sample_backward(out, array, positions, mode, padding, layout=layout)


@pytest.mark.parametrize(
    ("image", "grid", "result"),
    [
        ((0, 3, 4, 4), (0, 2, 2, 2), (0, 3, 2, 2)),
        ((2, 0, 4, 4), (2, 2, 2, 2), (2, 0, 2, 2)),
        ((2, 3, 4, 4, 4), (2, 2, 0, 2, 3), (2, 3, 2, 0, 2)),
    ],
)
def test_empty_results(image, grid, result):
    arrays = np.ones(image, np.float32), np.ones(grid, np.float32)
    output = foveal.grid_sample(*arrays)
    assert output.shape == result
    for gradient, array in zip(sampling.grid_sample_backward(output, *arrays), arrays, strict=True):
        assert_array_equal(gradient, np.zeros_like(array), strict=True)

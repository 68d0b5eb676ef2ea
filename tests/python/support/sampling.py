"""A plain float64 reference for the sampling operators, and inputs for their tests."""

import itertools

import numpy as np

from foveal import _core

MODES = ["nearest", "bilinear", "bicubic"]
PADDINGS = ["zeros", "border", "reflection"]


def to_pixels(grid, size, align_corners):
    """Normalised (x, y[, z]) as pixels, in the grid's precision."""
    size = np.array(size[::-1], grid.dtype)
    with np.errstate(all="ignore"):
        if align_corners:
            return (grid + 1) / 2 * (size - 1)
        if len(size) == 2:  # One rounding.
            return ((grid + 1).astype(np.longdouble) * size / 2 - 0.5).astype(grid.dtype)
        return ((grid + 1) * size - 1) / 2


def _padded(position, size, padding, align_corners):
    if padding == "reflection":
        low, span = (0, size - 1) if align_corners else (-0.5, size)
        phase = np.mod(position - low, 2 * span) if span else 0 * position
        position = span - np.abs(phase - span) + low
    return position if padding == "zeros" else np.clip(position, 0, size - 1)


def _cubic(distance, a=-0.75):
    near = (a + 2) * distance**3 - (a + 3) * distance**2 + 1
    return np.where(distance <= 1, near, a * (distance**3 - 5 * distance**2 + 8 * distance - 4))


def _taps(position, size, mode, padding, align_corners):
    """The (index, weight) of each tap along one axis."""
    if mode == "bicubic":
        indices = [np.floor(position) + k for k in (-1, 0, 1, 2)]
        return [
            (_padded(i, size, padding, align_corners), _cubic(abs(position - i))) for i in indices
        ]
    position = _padded(position, size, padding, align_corners)
    if mode == "nearest":
        return [(np.rint(position), np.ones_like(position))]
    return [(i, 1 - abs(position - i)) for i in (np.floor(position), np.floor(position) + 1)]


def _window(size, positions, *options):
    """For each tap: an index into [N, *size], whether that is inside the image, and its weight."""
    positions = np.moveaxis(positions.astype(np.float64), -1, 0)[::-1]
    batch = np.indices(positions.shape[1:])[0]
    along = [_taps(p, s, *options) for p, s in zip(positions, size, strict=True)]
    for taps in itertools.product(*along):
        indices = [np.clip(i, 0, s - 1).astype(int) for (i, _), s in zip(taps, size, strict=True)]
        inside = np.all([i == j for (i, _), j in zip(taps, indices, strict=True)], axis=0)
        yield (batch, *indices), inside[..., None], np.prod([w for _, w in taps], axis=0)[..., None]


def sample(image, positions, mode, padding, align_corners=False, fill=0):
    """A channels-first image at finite positions in pixels."""
    pixels = np.moveaxis(image, 1, -1).astype(np.float64)
    window = _window(image.shape[2:], positions, mode, padding, align_corners)
    result = sum(w * np.where(inside, pixels[index], fill) for index, inside, w in window)
    return np.moveaxis(result, -1, 1)


def input_gradient(grad, shape, positions, mode, padding, align_corners=False):
    result = np.zeros((shape[0], *shape[2:], shape[1]))
    for index, inside, weight in _window(shape[2:], positions, mode, padding, align_corners):
        np.add.at(result, index, inside * weight * np.moveaxis(grad, 1, -1))
    return np.moveaxis(result, -1, 1)


def position_gradient(grad, image, positions, *options):
    """By central differences, so the positions must not be close to whole or half pixels."""
    differences = [
        (sample(image, positions + step, *options) - sample(image, positions - step, *options))
        for step in 1e-6 * np.eye(positions.shape[-1])
    ]
    return np.stack([(grad * d).sum(axis=1) / 2e-6 for d in differences], axis=-1)


def own_positions(size):
    """Each pixel's (x, y[, z])."""
    return np.stack(list(np.indices(size, np.float64))[::-1], axis=-1)


def positions_around(rng, batch, size, count):
    """[N, 1, ..., count, dims] positions: a stretch inside the image, one anywhere, one outside.

    Whole vectors then take each of the kernels' paths. All are odd multiples of 1/32.
    """
    last = np.array(size[::-1]) - 1.0
    shape = (batch, *[1] * (len(size) - 1), count, len(size))
    positions = rng.uniform(-3, last + 3, shape)
    inner = rng.uniform(np.minimum(1, last), np.maximum(last - 2, np.minimum(1, last)), shape)
    positions[..., : count // 3, :] = inner[..., : count // 3, :]
    positions[..., 2 * count // 3 :, 0] += 3 * last[0] + 8
    return (np.floor(positions * 16) + 0.5) / 16


def random_image(rng, shape, dtype):
    if np.issubdtype(dtype, np.floating):
        return rng.uniform(-1, 1, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def channels_last_in_memory(image):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(image, 1, -1)), -1, 1)


def strided_variants(array):
    """The same elements with gaps, reversed, in Fortran order, and unaligned."""
    gaps = np.zeros([2 * size + 1 for size in array.shape], array.dtype)
    unaligned = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    variants = [
        gaps[(slice(1, None, 2),) * array.ndim],
        gaps.copy()[tuple(slice(size) for size in array.shape)],
        np.flip(np.empty_like(array, order="C")),
        np.empty_like(array, order="F"),
        unaligned,
    ]
    for variant in variants:
        variant[...] = array
    return variants


def assert_rounded_from(result, exact):
    """The result is `exact`, up to its dtype's rounding and the error of the blend."""
    if np.issubdtype(result.dtype, np.integer):
        limits = np.iinfo(result.dtype)
        slack = 0.5 + 1e-6 * limits.max
        np.testing.assert_allclose(result, np.clip(exact, limits.min, limits.max), 0, slack)
    elif result.dtype == np.float64:
        np.testing.assert_allclose(result, exact, 0, 1e-13)
    else:
        np.testing.assert_allclose(result, exact, np.finfo(result.dtype).eps / 2, 1e-6)


def grid_sample_backward(
    grad,
    image,
    grid,
    mode="bilinear",
    padding="zeros",
    align_corners=False,
    coordinates="pixel",
    layout="channels_first",
    output_layout=None,
    wanted=(True, True),
):
    options = mode, padding, align_corners, coordinates, layout, output_layout
    return _core.grid_sample_backward(grad, image, grid, *options, *wanted, True)

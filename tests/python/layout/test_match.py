import itertools

import numpy as np
import pytest

import foveal
from support.slices import INT64_MAX, INT64_MIN, MASKS, numpy_index


def squeezed(array):
    """Adding axes is always possible, so those of size 1 make no difference."""
    return tuple(size for size in array.shape if size != 1), tuple(array.ravel().tolist())


def every_slice(base):
    """What each single slice of the base gives, by trying them all."""

    def choices(size):
        bounds = [None, *range(size + 1)]
        steps = [step for step in range(-size, size + 2) if step]
        by_result = {
            tuple(range(size)[s]): s
            for s in itertools.starmap(slice, itertools.product(bounds, bounds, steps))
        }
        return [*by_result.values(), *range(size)]

    return {squeezed(base[index]) for index in itertools.product(*map(choices, base.shape))}


def offsets_of(shape, strides, offset):
    return np.asarray(offset + np.tensordot(np.array(strides, int), np.indices(shape), 1))


def views(count):
    strides = range(-count, count + 1)
    for rank in range(3):
        for shape in itertools.product(range(4), repeat=rank):
            # The stride of a short axis means nothing, so one wild value stands for them all.
            choices = [strides if size > 1 and 0 not in shape else [7] for size in shape]
            yield from itertools.product([shape], itertools.product(*choices))


@pytest.mark.parametrize(
    "base_shape",
    [(), (1,), (5,), (2, 3), (3, 3), (1, 4), (2, 1, 3), (2, 2, 2), (0, 3), (2, 0), (2, 0, 3)],
)
def test_matches_exactly_the_views_that_some_slice_gives(base_shape):
    base = np.arange(np.prod(base_shape, dtype=int)).reshape(base_shape)
    possible = every_slice(base)
    matched = 0
    for shape, strides in views(base.size):
        start = offsets_of(shape, strides, 0)
        for offset in range(-1, base.size + 1):
            view = start + offset
            arguments = foveal.match_strided_slice(base_shape, shape, strides, offset)
            assert (arguments is not None) == (squeezed(view) in possible), (shape, strides, offset)
            if arguments is not None:
                matched += 1
                np.testing.assert_array_equal(base[numpy_index(**arguments)], view, strict=True)
    assert matched > 0


def test_recovers_chains_of_indexing_on_larger_bases(rng):
    for _ in range(500):
        shape = rng.integers(1, 7, rng.integers(1, 6))
        base = view = np.arange(shape.prod()).reshape(shape)
        for _ in range(rng.integers(5)):
            if view.ndim and view.size:
                axis = rng.integers(view.ndim)
                at, step = rng.integers(view.shape[axis]), rng.choice([1, 2, -1, -3])
                last = (None, at, slice(at, None, step), slice(None, at, step))[rng.integers(4)]
                view = view[(*[slice(None)] * axis, last, ...)]
        if view.size == 0:  # A new axis may have been emptied, which takes two slices.
            continue
        offset = (view.ctypes.data - base.ctypes.data) // base.itemsize
        strides = [stride // base.itemsize for stride in view.strides]
        arguments = foveal.match_strided_slice(base.shape, view.shape, strides, offset)
        assert set(arguments) == {"begin", "end", "strides", *MASKS}
        np.testing.assert_array_equal(foveal.strided_slice(base, **arguments), view, strict=True)


def test_a_column_and_a_selected_axis_of_size_one():
    column = foveal.match_strided_slice((2, 3), (2,), (3,), 1)
    assert foveal.strided_slice(np.arange(6).reshape(2, 3), **column).tolist() == [1, 4]
    selected = foveal.match_strided_slice((2, 1, 3), (2, 3), (3, 1))
    assert foveal.strided_slice(np.zeros((2, 1, 3)), **selected).shape == (2, 3)


@pytest.mark.parametrize(
    "view",
    [
        ((2, 3), (3,), (1,), 1),
        ((2, 3, 4), (2, 4), (12, 1), 2),
        ((2, 3), (6,), (1,), 0),
        ((2, 3), (3, 2), (1, 3), 0),
        ((9,), (3,), (INT64_MIN,), 4),
        ((9,), (3,), (INT64_MAX,), 4),
        ((9,), (), (), INT64_MIN),
    ],
)
def test_views_that_no_slice_gives(view):
    assert foveal.match_strided_slice(*view) is None


def test_the_highest_rank_is_searched_without_trying_every_alignment():
    assert foveal.match_strided_slice((1,) * 16, (1,) * 15 + (2,), (1,) * 16) is None


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (((2, -3), (2,), (1,)), "base_shape must have no negative size"),
        (((2, 3), (-2,), (1,)), "shape must have no negative size"),
        (((2, 3), (2,), (1, 1)), "strides must have the length of shape"),
        (((2**40, 2**40), (2,), (1,)), "base_shape must have fewer than"),
        (((1,) * 17, (), ()), "base_shape .*16"),
    ],
)
def test_bad_descriptions_are_named(view, message):
    with pytest.raises(foveal.InvalidArgument, match=f"^match_strided_slice: {message}"):
        foveal.match_strided_slice(*view)

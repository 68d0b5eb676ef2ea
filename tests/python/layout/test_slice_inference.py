import itertools

import numpy as np
import pytest

import foveal
from foveal import Spec
from support.slices import INT64_MAX, INT64_MIN, MASKS, contains, hull, numpy_index, shapes_within

BOUNDS = [INT64_MIN, *range(-5, 6), INT64_MAX]
STEPS = [INT64_MIN, -3, -2, -1, 1, 2, 3, INT64_MAX]
ANY_LENGTH = Spec([None], "int64")


def sliced(shape, *indices, **masks):
    return foveal.infer("strided_slice", Spec(shape), *indices, **masks).shape


def test_bounds_are_the_tightest_for_known_indices():
    sizes = [(0, 9), (0, 2), (1, 4), (3, 3), (3, 6), (5, 12), (2, 3)]
    specs = [Spec([size]) for size in sizes]
    for begin, end, step in itertools.product([None, *BOUNDS], [None, *BOUNDS], STEPS):
        lengths = [len(range(size)[begin:end:step]) for size in range(13)]
        masks = {"begin_mask": begin is None, "end_mask": end is None}
        for (lo, hi), spec in zip(sizes, specs, strict=True):
            result = foveal.infer("strided_slice", spec, [begin or 0], [end or 0], [step], **masks)
            real = lengths[lo : hi + 1]
            assert result.bounds == ((min(real), max(real)),), (begin, end, step, lo, hi)


def test_an_unbounded_size_stays_so_exactly_if_the_slice_grows_with_it():
    for begin, end, step in itertools.product(BOUNDS, BOUNDS, STEPS[1:-1]):
        lengths = [len(range(size)[begin:end:step]) for size in range(2, 60)]
        most = INT64_MAX if lengths[-1] > lengths[-20] else max(lengths)
        result = foveal.infer("strided_slice", Spec([(2, None)]), [begin], [end], [step])
        assert result.bounds == ((min(lengths), most),), (begin, end, step)


def test_bounds_are_the_tightest_for_unknown_values_too():
    choices = [None, -4, -1, 0, 2], [None, -4, -1, 0, 2], [None, -2, 1], [(0, 3), (2, 5), (4, 4)]
    for begin, end, step, (lo, hi) in itertools.product(*choices):
        tried = [
            a if v is None else [v] for v, a in ((begin, BOUNDS), (end, BOUNDS), (step, STEPS))
        ]
        real = [
            (len(range(size)[b:e:s]),)
            for size in range(lo, hi + 1)
            for b, e, s in itertools.product(*tried)
        ]
        result = foveal.infer("strided_slice", Spec([(lo, hi)]), [begin], [end], [step])
        assert result.bounds == hull(real), (begin, end, step, lo, hi)


def random_slice(rng):
    count = int(rng.integers(4))
    masks = {name: int(rng.integers(8) & rng.integers(8)) for name in MASKS}
    masks["ellipsis_mask"] &= -masks["ellipsis_mask"]
    begin, end = rng.integers(-4, 5, (2, count)).tolist()
    steps = [
        1 if masks["shrink_axis_mask"] >> i & 1 else int(rng.choice(STEPS)) for i in range(count)
    ]
    return [begin, end, steps], masks


def real_shapes(bounds, indices, masks):
    for shape in shapes_within(bounds):
        try:
            yield np.empty(shape)[numpy_index(*indices, **masks)].shape
        except IndexError:
            continue


def test_whole_slices_are_tight_and_refused_only_if_no_input_is_valid(rng):
    def vaguer(values):
        some = [None if rng.random() < 0.5 else value for value in values]
        lengths = [len(values)], [(0, len(values) + 1)], [None], None
        return (some, *(Spec(length, "int32") for length in lengths))[rng.integers(5)]

    for _ in range(1500):
        bounds = np.sort(rng.integers(5, size=(rng.integers(4), 2))).tolist()
        indices, masks = random_slice(rng)
        real = list(real_shapes(bounds, indices, masks))
        if not real:
            with pytest.raises(foveal.InvalidArgument):
                sliced(bounds, *indices, **masks)
            continue
        assert foveal.infer("strided_slice", Spec(bounds), *indices, **masks).bounds == hull(real)
        spec = Spec(bounds if rng.random() < 0.9 else None)
        result = foveal.infer("strided_slice", spec, *map(vaguer, indices), **masks)
        assert all(contains(result, shape) for shape in real)


@pytest.mark.parametrize(
    ("shape", "indices", "masks", "expected"),
    [
        ((2, 3), ([], []), {}, (2, 3)),
        ((2, 3), ([0], [2], [None]), {}, ((0, 2), 3)),
        ([(0, 9)], ([-3], [5]), {}, ((0, 3),)),
        ([4], ([-10], [0], [-1]), {"end_mask": 1}, (0,)),
        ((2, 3), (ANY_LENGTH, Spec([1], "int64")), {}, ((0, 2), 3)),
        ((2, 3), (ANY_LENGTH, ANY_LENGTH, [1]), {"shrink_axis_mask": 1}, (3,)),
        ((2, 3), (ANY_LENGTH, ANY_LENGTH), {}, ((0, 2), (0, 3))),
        ((2, 3), (ANY_LENGTH, ANY_LENGTH), {"begin_mask": 1, "end_mask": 1}, (2, (0, 3))),
        ((2, 3), (ANY_LENGTH, ANY_LENGTH), {"new_axis_mask": 1}, None),
        ((2, 3), (ANY_LENGTH, ANY_LENGTH), {"shrink_axis_mask": 1}, None),
        ((2, 3, 4), ([None] * 2, [None] * 2), {"ellipsis_mask": 1}, (2, 3, (0, 4))),
        (None, ([0], [1]), {}, None),
        ([None], ([1], [INT64_MAX], [2]), {}, (None,)),
        ([None], ([0], [2**40]), {}, ((0, 2**40),)),
    ],
)
def test_worked_examples(shape, indices, masks, expected):
    assert sliced(shape, *indices, **masks) == expected


@pytest.mark.parametrize(
    ("shape", "indices", "masks", "message"),
    [
        ((2, 3), ([0], ANY_LENGTH, [1, 1]), {}, "must have one length"),
        ((2, 3), (Spec([(3, 9)], "int64"), ANY_LENGTH), {}, "no more axes than x has"),
        ((2, 3), (Spec([10**12], "int64"), ANY_LENGTH), {}, "at most 33 entries"),
        ((2, 3), (Spec([1, 1], "int64"), ANY_LENGTH), {}, "begin must be 1-D"),
        ((2, 3), (Spec([1]), ANY_LENGTH), {}, "begin must be integers"),
        ((0, 3), ([None], [None]), {"shrink_axis_mask": 1}, "out of range"),
        ([(1, 4)], ([4], [5]), {"shrink_axis_mask": 1}, "out of range"),
        (None, ([None], [None], [0]), {}, "must not be zero"),
        (None, ([0] * 17, [0] * 17), {}, "no more axes than x has"),
    ],
)
def test_slices_that_no_input_allows(shape, indices, masks, message):
    with pytest.raises(foveal.Error, match=f"^strided_slice: .*{message}"):
        sliced(shape, *indices, **masks)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foveal
from support.slices import INT64_MAX, INT64_MIN, MASKS, numpy_index

LIMITS = st.sampled_from([INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX])
BOUNDS = st.integers(-7, 7) | LIMITS
STEPS = st.sampled_from([1, 1, 2, 3, -1, -2]) | LIMITS


@st.composite
def slices(draw):
    count = draw(st.integers(0, 5))
    # Bits past the last entry are ignored, and those that masks share follow their precedence.
    bits = st.sets(st.integers(0, 5), max_size=3).map(lambda chosen: sum(1 << i for i in chosen))
    masks = {name: draw(bits) for name in MASKS}
    masks["ellipsis_mask"] &= -masks["ellipsis_mask"]
    begin, end, steps = (
        draw(st.lists(v, min_size=count, max_size=count)) for v in (BOUNDS, BOUNDS, STEPS)
    )
    steps = [1 if masks["shrink_axis_mask"] >> i & 1 else step for i, step in enumerate(steps)]
    return {"begin": begin, "end": end, "strides": draw(st.sampled_from([steps, None])), **masks}


@settings(max_examples=400)
@given(st.lists(st.integers(0, 5), max_size=5), slices())
def test_agrees_with_numpy_indexing(shape, arguments):
    x = np.arange(np.prod(shape, dtype=int), dtype="i4").reshape(shape[::-1]).T
    try:
        expected = x[numpy_index(**arguments)]
    except IndexError:
        with pytest.raises(foveal.InvalidArgument, match="strided_slice: begin"):
            foveal.strided_slice(x, **arguments)
        return
    result = foveal.strided_slice(x, **arguments)
    np.testing.assert_array_equal(result, expected, strict=True)
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, x)
    assert foveal.infer("strided_slice", x, **arguments) == foveal.Spec(expected.shape, "int32")


def test_every_combination_of_masks_on_two_entries():
    x = np.arange(60).reshape(3, 4, 5)
    for code in range(1 << 10):
        masks = {name: code >> 2 * i & 3 for i, name in enumerate(MASKS)}
        if masks["ellipsis_mask"] != 3:
            indices = [1, -2], [2, -1], [1, 2]
            result = foveal.strided_slice(x, *indices, **masks)
            np.testing.assert_array_equal(result, x[numpy_index(*indices, **masks)], strict=True)


def test_a_backward_slice_that_starts_before_the_first_element_is_empty():
    assert foveal.strided_slice(np.arange(4), [-10], [0], [-1], end_mask=1).shape == (0,)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_indices_may_be_arrays(dtype):
    indices = np.array([[1], [6], [2]], dtype)
    assert foveal.strided_slice(np.arange(9), *indices).tolist() == [1, 3, 5]


def test_out_may_be_strided_but_not_overlap_x():
    memory = np.arange(12).reshape(2, 6)
    out = memory[1, ::-2]
    assert foveal.strided_slice(memory[0], [0], [3], out=out) is out
    assert memory[1].tolist() == [6, 2, 8, 1, 10, 0]
    with pytest.raises(foveal.InvalidArgument, match="out must not overlap x"):
        foveal.strided_slice(memory[0], [0], [3], out=memory[0, 3:])


def test_the_most_entries_that_can_be_valid():
    masks = {"shrink_axis_mask": 0xFFFF, "new_axis_mask": 0xFFFF << 16, "ellipsis_mask": 1 << 32}
    result = foveal.strided_slice(np.full((1,) * 16, 7), [0] * 33, [0] * 33, **masks)
    assert (result.shape, result.item()) == ((1,) * 16, 7)


@pytest.mark.parametrize(
    ("indices", "masks", "message"),
    [
        (([0], [1], [0]), {}, r"strides\[0\] must not be zero"),
        (([0], [1], [-1]), {"shrink_axis_mask": 1}, r"strides\[0\] must be above zero"),
        (([0, 0], [1, 1]), {"ellipsis_mask": 3}, "ellipsis_mask must mark at most one"),
        (([0, 3], [1, 4]), {"shrink_axis_mask": 2}, r"begin\[1\] is out of range.*size 3.*got 3"),
        (([-3], [0]), {"shrink_axis_mask": 1}, r"begin\[0\] is out of range"),
        (([INT64_MIN], [0]), {"shrink_axis_mask": 1}, r"begin\[0\] is out of range"),
        (([0], [1, 1]), {}, "begin and end must have one length, got 1 and 2"),
        (([0], [1], [1, 1]), {}, "begin, end and strides must have one length"),
        (([0] * 3, [1] * 3), {}, "begin must index no more axes than x has"),
        (([0] * 99, [1] * 99), {}, "begin must have at most 33 entries"),
        (([0] * 15, [1] * 15), {"new_axis_mask": -1}, "new_axis_mask must leave the rank at most"),
        (([2**63], [0]), {}, "begin must be within int64"),
    ],
)
def test_bad_slices_are_named(indices, masks, message):
    with pytest.raises(foveal.InvalidArgument, match=f"^strided_slice: {message}"):
        foveal.strided_slice(np.zeros((2, 3)), *indices, **masks)


@pytest.mark.parametrize("end", [[1.0], np.ones(1), [None], "1", 1, [[1]], np.ones((1, 1), int)])
def test_indices_must_be_a_sequence_of_integers(end):
    with pytest.raises(foveal.UnsupportedType, match=r"^strided_slice: end must be"):
        foveal.strided_slice(np.zeros(3), [0], end)

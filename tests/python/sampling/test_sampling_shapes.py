import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foveal
from foveal import InvalidArgument, Spec, UnsupportedType
from support.sampling import grid_sample_backward
from support.slices import hull, shapes_within

LAST_TO_FIRST = {"layout": "channels_last", "output_layout": "channels_first"}


@pytest.mark.parametrize(
    ("op", "image", "coordinates", "options", "result"),
    [
        ("grid_sample", ((2, 4), 3, 8, 8), ((3, 8), 5, 6, 2), {}, ((3, 4), 3, 5, 6)),
        ("grid_sample", None, (1, 5, 5, 2), {}, (1, None, 5, 5)),
        ("grid_sample", (2, 3, 4, 4, 4), None, {}, (2, 3, None, None, None)),
        ("grid_sample", None, None, {}, None),
        ("grid_sample", (1, 3, (0, 1), None), (None, (2, 9), 5, (0, 7)), {}, (1, 3, (2, 9), 5)),
        ("grid_sample", (1, 4, 5, 6, 3), (1, 2, 2, 2, 3), LAST_TO_FIRST, (1, 3, 2, 2, 2)),
        ("warp_flow", (None, 3, 8, 8), (2, 5, (1, 6), 2), {}, (2, 3, 5, (1, 6))),
        ("warp_affine", ((1, 4), 3, 8, 8), (2, 3), {"size": (5, 6)}, ((1, 4), 3, 5, 6)),
        ("warp_affine", None, ((2, 3), 3, 4), {"size": (4, 5, 6)}, ((2, 3), None, 4, 5, 6)),
        ("warp_perspective", (2, 8, 8, 3), None, {"size": (5, 6), **LAST_TO_FIRST}, (2, 3, 5, 6)),
    ],
)
def test_inferred_shapes(op, image, coordinates, options, result):
    inferred = foveal.infer(op, Spec(image, "uint8"), Spec(coordinates, "float64"), **options)
    assert inferred == Spec(result, "uint8")


def test_affine_grids_shape_comes_from_size():
    inferred = foveal.infer("affine_grid", Spec(None, "float16"), (2, 1, 3, 4, 5))
    assert inferred == Spec((2, 3, 4, 5, 3), "float16")


ranges = st.lists(st.integers(0, 3), min_size=2, max_size=2).map(sorted).map(tuple)


@given(st.lists(ranges, min_size=6, max_size=6))
def test_bounds_are_the_hull_of_all_valid_calls(dims):
    batch, channels, height, grid_batch, rows, last = dims
    results = []
    for n, c, h, m, r, k in shapes_within(dims):
        if n == m and h > 0 and k == 2:
            results.append(foveal.grid_sample(np.zeros((n, c, h, 2)), np.zeros((m, r, 1, k))).shape)
    specs = Spec((batch, channels, height, 2)), Spec((grid_batch, rows, 1, last))
    if results:
        assert foveal.infer("grid_sample", *specs) == Spec(hull(results))
    else:
        with pytest.raises(InvalidArgument):
            foveal.infer("grid_sample", *specs)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


IMAGE, GRID, EYE = zeros(2, 3, 4, 5), zeros(2, 6, 7, 2), np.eye(2, 3)

BAD_VALUES = {
    "grid_sample: grid's last dimension must be 2 for a 4-D input, got 3": [
        IMAGE,
        zeros(2, 6, 7, 3),
    ],
    "grid_sample: grid's last dimension must be 2 for a 4-D input, got 0": [
        IMAGE,
        zeros(2, 6, 7, 0),
    ],
    "grid_sample: grid must have shape [N, H, W, 2] for a 4-D input": [IMAGE, zeros(2, 1, 1, 1, 3)],
    "grid_sample: input must have 4 or 5 dimensions, got (3, 4, 5)": [IMAGE[0], GRID],
    "grid_sample: input's spatial sizes must be at least 1": [IMAGE[:, :, :0], GRID],
    "grid_sample: the batch sizes of input and grid must be equal, got 2 and 1": [IMAGE, GRID[:1]],
    "grid_sample: mode must be 'bilinear', 'nearest' or 'bicubic', got 'area'": [
        IMAGE,
        GRID,
        "area",
    ],
    "grid_sample: padding_mode must be 'zeros', 'border' or": [IMAGE, GRID, "nearest", "wrap"],
    "warp_flow: flow's last dimension must be 2": [IMAGE, zeros(2, 2, 4, 5)],
    "warp_affine: matrix must have shape [2, 3] or [N, 2, 3]": [IMAGE, np.eye(3), (4, 5)],
    "warp_affine: the batch sizes of input and matrix must be equal": [IMAGE, EYE[None], (4, 5)],
    "warp_affine: size must be (height, width) for a 4-D input": [IMAGE, EYE, (3, 4, 5)],
    "warp_affine: size must not be negative, got (4, -5)": [IMAGE, EYE, (4, -5)],
    "warp_affine: size must be one size for each axis": [IMAGE, EYE, [1] * 17],
    "warp_affine: the result": [IMAGE, EYE, (2**40, 2**40)],
    "warp_affine: matrix must be invertible": [IMAGE, [[1, 2, 0], [2, 4, 0]], (4, 5)],
    "warp_perspective: matrix must be invertible": [IMAGE, np.ones((3, 3)), (4, 5)],
    "warp_perspective: input must have 4 dimensions, got 5": [IMAGE[None], np.eye(3), (4, 5)],
    "affine_grid: theta must have shape (2, 2, 3) for size": [EYE[None], (2, 3, 4, 5)],
    "affine_grid: size must be (N, C, H, W) or (N, C, D, H, W)": [EYE[None], (4, 5)],
    "affine_grid: size must not be negative": [EYE[None], (1, 1, -4, 5)],
}
BAD_TYPES = {
    "grid_sample: input must be float32, float64,": [IMAGE.astype("F"), GRID],
    "grid_sample: input of bool is a label map": [IMAGE.astype(bool), GRID],
    "grid_sample: input of int32 is a label map": [IMAGE.astype(np.int32), GRID],
    "grid_sample: grid must be float32, float64, float16 or bfloat16": [IMAGE, GRID.astype(bool)],
    "warp_affine: size must be a sequence of integers": [IMAGE, EYE, 4],
    "affine_grid: theta must be float16": [EYE[None].astype(bool), (1, 1, 4, 5)],
}


@pytest.mark.parametrize("message", [*BAD_VALUES, *BAD_TYPES])
def test_errors_name_the_cause(message):
    error = InvalidArgument if message in BAD_VALUES else UnsupportedType
    with pytest.raises(error, match=re.escape(message)):
        getattr(foveal, message.split(":")[0])(*(BAD_VALUES | BAD_TYPES)[message])


def test_an_integer_image_has_no_nan_fill():
    with pytest.raises(InvalidArgument, match="fill must be a number for input of uint8"):
        foveal.warp_flow(IMAGE.astype(np.uint8), GRID, fill=np.nan)


def test_out_is_checked():
    with pytest.raises(InvalidArgument, match="out must not overlap input"):
        foveal.warp_affine(IMAGE, EYE, (4, 5), out=IMAGE)
    with pytest.raises(InvalidArgument, match="out must have shape"):
        foveal.grid_sample(IMAGE, GRID, out=IMAGE.copy())


def test_the_backward_pass_checks_its_gradient():
    with pytest.raises(InvalidArgument, match=r"grad_output must have shape \(2, 3, 6, 7\)"):
        grid_sample_backward(IMAGE, IMAGE, GRID)
    with pytest.raises(UnsupportedType, match="grad_output must be float32, got float64"):
        grid_sample_backward(zeros(2, 3, 6, 7, dtype=np.float64), IMAGE, GRID)
    with pytest.raises(UnsupportedType, match=r"input must be .*, got uint8"):
        grid_sample_backward(zeros(2, 3, 6, 7, dtype=np.uint8), IMAGE.astype(np.uint8), GRID)

"""Inputs as callers have them give the results of their clean forms."""

import numpy as np
import pytest

import foveal
from foveal import Spec
from support.dlpack import OnlyDlpack

BOXES = [[0, 0, 20, 20], [1, 0, 21, 20], [50, 50, 60, 60]]
SCORES = [0.9, 0.8, 0.7]
IMAGE = np.random.default_rng(0).random((1, 2, 6, 7), "f4")
FIELD = np.random.default_rng(1).integers(-1, 2, (1, 6, 7, 2)).astype("f8")
SHIFT = np.array([[1.0, 0, 2], [0, 1, 1]])
ROIS = np.array([[0.0, 1, 1, 5, 4]])
ROTATED = np.array([[5.0, 5, 8, 4, 0], [6, 5, 8, 4, 1], [40, 40, 3, 3, 0]])

# Each call's clean arrays, and its other arguments. All but images are whole numbers.
CALLS = {
    "nms": ([np.float64(BOXES), np.array([3.0, 2, 1])], [0.5]),
    "batched_nms": ([np.float64(BOXES), np.array([3.0, 2, 1]), np.array([0, 1, 0])], [0.5]),
    "onnx_nms": ([np.float64([BOXES]), np.array([[[3.0, 2, 1]]])], [3, 0.5]),
    "rotated_nms": ([ROTATED, np.array([3.0, 2, 1])], [0.3]),
    "rotated_box_iou": ([ROTATED, ROTATED[:2]], []),
    "roi_align": ([IMAGE, ROIS], [2]),
    "roi_pool": ([IMAGE, ROIS], [2]),
    "grid_sample": ([IMAGE, FIELD], []),
    "warp_flow": ([IMAGE, FIELD], []),
    "warp_affine": ([IMAGE, SHIFT], [(4, 5)]),
    "warp_perspective": ([IMAGE, np.eye(3)], [(4, 5)]),
    "affine_grid": ([SHIFT[None]], [(1, 1, 3, 4)]),
    "resize": ([IMAGE], [(3, 9)]),
}
FORMS = {
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder()),
    "lists": lambda x: x if x is IMAGE else x.astype(int).tolist(),
    "int16": lambda x: x if x is IMAGE else x.astype("i2"),
    "big-endian int32": lambda x: x if x is IMAGE else x.astype(">i4"),
    "int32 through DLPack": lambda x: x if x is IMAGE else OnlyDlpack(x.astype("i4")),
}


def assert_same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("op", CALLS)
def test_another_form_of_the_arrays(op, form):
    arrays, options = CALLS[op]
    given = [FORMS[form](array) for array in arrays]
    assert_same(getattr(foveal, op)(*given, *options), getattr(foveal, op)(*arrays, *options))
    if form.startswith("big-endian"):
        specs = [Spec(array.shape, array.dtype) for array in given]
        assert foveal.infer(op, *specs, *options) == foveal.infer(op, *arrays, *options)


@pytest.mark.parametrize("op", CALLS)
def test_integer_tensors_where_torch_looks_on(op):
    torch = pytest.importorskip("torch")
    arrays, options = CALLS[op]
    tensors = [torch.from_numpy(x if x is IMAGE else x.astype("i4")) for x in arrays]
    expected = getattr(foveal, op)(*arrays, *options)
    assert_same(getattr(foveal, op)(*tensors, *options).numpy(), expected)
    if "nms" not in op:
        traced = getattr(foveal, op)(*(tensor.to("meta") for tensor in tensors), *options)
        assert traced.dtype == torch.from_numpy(expected).dtype


def test_lists_of_boxes():
    assert foveal.nms(BOXES, SCORES, 0.5).tolist() == [0, 2]
    assert_same(foveal.nms([], [], 0.5), np.empty(0, "i8"))
    assert_same(foveal.batched_nms([], [], [], 0.5), np.empty(0, "i8"))
    assert foveal.nms_padded([], [], 0.5, classes=[], max_output=2)[0].tolist() == [-1, -1]
    assert_same(foveal.rotated_nms([], [], 0.5), np.empty(0, "i8"))
    assert foveal.rotated_box_iou(ROTATED, []).shape == (3, 0)
    assert foveal.roi_align(IMAGE, [[]], 2).shape == (0, 2, 2, 2)
    assert foveal.roi_pool(IMAGE, np.array([]), 2).shape == (0, 2, 2, 2)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i2", "u8", "?"])
def test_classes_of_any_type_of_number(dtype):
    classes = np.array([0, 1, 0], dtype)
    assert foveal.batched_nms(BOXES, SCORES, classes, 0.5).tolist() == [0, 1, 2]
    assert foveal.nms_padded(BOXES, SCORES, 0.5, classes=classes[[0, 0, 1]])[1] == 2


@pytest.mark.parametrize("value", [0.5, np.nan, np.inf, 1e30])
def test_a_class_must_be_a_whole_number(value):
    with pytest.raises(foveal.InvalidArgument, match="classes must be whole numbers, got"):
        foveal.batched_nms(BOXES, SCORES, [0, value, 1], 0.5)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">u4"])
def test_nearest_keeps_labels_of_any_dtype(dtype, simd_target):
    lowest, highest = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    labels = np.array([lowest, 1, highest - 1, highest], dtype)
    places = np.random.default_rng(0).integers(0, 4, (2, 3, 9, 21), "i4")
    native = labels.astype(labels.dtype.newbyteorder("="))
    for call in (
        lambda x, fill: foveal.resize(x, (13, 40), "nearest"),
        lambda x, fill: foveal.warp_affine(x, SHIFT, (9, 21), "nearest", fill=fill),
        lambda x, fill: foveal.warp_flow(x[:1], FIELD, "nearest", fill=fill),
        lambda x, fill: foveal.grid_sample(x[:1], FIELD / 2, "nearest"),
    ):
        assert_same(call(labels[places], float(highest)), native[call(places, 3)])
        assert_same(call(labels[places], lowest), native[call(places, 0)])


def test_a_big_endian_out_gets_the_values():
    out = np.zeros((1, 2, 3, 18), ">f4")[..., ::2]
    assert foveal.resize(IMAGE.astype(">f4"), (3, 9), out=out) is out
    assert out.tolist() == foveal.resize(IMAGE, (3, 9)).tolist()


def test_an_empty_result_takes_no_memory():
    empty, huge = np.zeros((1, 0, 8, 8), "f4"), (10**6, 10**6)
    assert foveal.resize(empty, huge).shape == (1, 0, *huge)
    assert foveal.warp_affine(empty, SHIFT, huge).shape == (1, 0, *huge)
    assert foveal.roi_align(empty, ROIS, huge).shape == (1, 0, *huge)
    assert foveal.contiguous(np.broadcast_to(empty[..., :1, :1], (1, 0, *huge))).size == 0

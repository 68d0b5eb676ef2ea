import pickle

import numpy as np
import pytest

import foveal
from foveal import Spec


def test_each_dimension_has_one_spelling():
    spec = Spec([3, (4, 4), None, -1, (0, None), (2, None), [0, 5], np.int64(7), (1, 10**30)])
    assert spec.shape == (3, 4, None, None, None, (2, None), (0, 5), 7, (1, None))
    assert Spec(None).shape is None
    assert Spec([]).shape == ()


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ([(1, 8), 3], "float32", 96),
        ([], "bfloat16", 2),
        ([None, 3], "uint8", None),
        ([None, 0], "uint8", 0),
        (None, "uint8", None),
        ([2**40, 2**40], "uint8", None),
        ([2**61], "float32", None),
    ],
)
def test_max_bytes_saturates(shape, dtype, expected):
    assert Spec(shape, dtype).max_bytes == expected


def test_a_spec_is_a_value():
    spec = Spec([(1, 8), None], np.uint8)
    assert spec.dtype == "uint8"
    assert eval(repr(spec)) == spec == pickle.loads(pickle.dumps(spec))
    assert len({spec, Spec([(1, 8), -1], "u1"), Spec([(1, 8), -1])}) == 2


@pytest.mark.parametrize("shape", [[-2], [(3, 2)], [(-1, 2)], [2**63], [1] * 17])
def test_impossible_shapes(shape):
    with pytest.raises(foveal.InvalidArgument, match=r"^Spec: .*shape"):
        Spec(shape)


@pytest.mark.parametrize(
    "arguments",
    [(3,), ("ab",), ([1.5],), ([(1, 2, 3)],), ([1], "nonsense"), ([1], object), ([1], None)],
)
def test_wrong_types(arguments):
    with pytest.raises(foveal.UnsupportedType, match=r"^Spec: "):
        Spec(*arguments)


@pytest.mark.parametrize(
    "dtype", ["bool", "bfloat16", "complex64", "float8_e4m3fn", ">f4", "U3", "M8[s]"]
)
def test_a_copy_keeps_any_dtype(dtype):
    spec = Spec([(1, 5), None], dtype)
    assert foveal.infer(foveal.contiguous, spec) == spec
    assert foveal.infer("strided_slice", x=spec, begin=[], end=[]) == spec


@pytest.mark.parametrize("op", ["probe_jpeg", foveal.plan_copy, "nonsense", np.copy, None])
def test_only_operators_have_shape_functions(op):
    with pytest.raises(foveal.InvalidArgument, match=r"^infer: op must be .*contiguous"):
        foveal.infer(op, Spec([1]))


def test_arguments_are_those_of_the_function():
    with pytest.raises(foveal.InvalidArgument, match=r"^contiguous: .*'order'"):
        foveal.infer("contiguous", Spec([1]), order="C")

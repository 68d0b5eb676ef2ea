"""ONNX's own test cases for GridSample and AffineGrid."""

import pytest
from numpy.testing import assert_allclose

import foveal

onnx = pytest.importorskip("onnx")

from support.onnx_models import node_tests  # noqa: E402

MODES = {b"nearest": "nearest", b"linear": "bilinear", b"cubic": "bicubic"}


def grid_sample(image, grid, mode=b"linear", padding_mode=b"zeros", align_corners=0):
    return foveal.grid_sample(image, grid, MODES[mode], padding_mode.decode(), align_corners)


@pytest.mark.parametrize(
    ("op_type", "function", "least"),
    [("GridSample", grid_sample, 18), ("AffineGrid", foveal.affine_grid, 4)],
)
def test_node_cases(simd_target, op_type, function, least):
    cases = node_tests(op_type)
    assert len(cases) >= least
    for case in cases:
        node = case.model.graph.node[0]
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        for inputs, (expected,) in case.data_sets:
            result = function(*inputs, **attributes)
            assert_allclose(result, expected, case.rtol, case.atol, err_msg=case.name)

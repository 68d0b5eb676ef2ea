from unittest import mock

import numpy as np
import pytest

import foveal
from support.slices import contains

onnx = pytest.importorskip("onnx")

from onnx.reference import ReferenceEvaluator  # noqa: E402

from foveal.onnx import infer_shapes, reference_ops, shape_ranges  # noqa: E402
from support.onnx_models import node_tests, parse, run_in_onnxruntime  # noqa: E402

KERNELS = {
    "Slice": "strided_slice",
    "GridSample": "grid_sample",
    "AffineGrid": "affine_grid",
    "RoiAlign": "roi_align",
    "NonMaxSuppression": "onnx_nms",
}


def evaluate(model, feeds):
    return ReferenceEvaluator(model, new_ops=reference_ops()).run(None, feeds)[0]


@pytest.mark.parametrize(("op", "kernel"), KERNELS.items())
def test_the_node_tests_of_onnx(op, kernel):
    cases = node_tests(op)
    assert len(cases) >= 3
    for case in cases:
        ((inputs, (expected,)),) = case.data_sets
        feeds = {v.name: array for v, array in zip(case.model.graph.input, inputs, strict=True)}
        with mock.patch.object(foveal, kernel, wraps=getattr(foveal, kernel)) as ours:
            result = evaluate(case.model, feeds)
        assert ours.called != ("mode_max" in case.name)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        # Most expected values are written down to four decimals.
        np.testing.assert_allclose(result, expected, case.rtol, 1e-4, err_msg=case.name)

        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        (output,) = model.graph.output
        output.type.tensor_type.ClearField("shape")
        spec = shape_ranges(infer_shapes(model, {}))[output.name]
        assert len(spec.shape) == expected.ndim
        assert contains(spec, expected.shape), case.name


def test_a_backward_slice_from_before_the_start_takes_the_first_element():
    model = parse("""g (float[4] x) => (float[] y)
        <int64[1] a = {-10}, int64[1] b = {-99}, int64[1] c = {0}, int64[1] d = {-1}> {
        y = Slice(x, a, b, c, d) }""")
    feeds = {"x": np.arange(5, 9, dtype="f4")}
    assert evaluate(model, feeds).tolist() == [5]
    assert run_in_onnxruntime(pytest.importorskip("onnxruntime"), model, feeds)[0].tolist() == [5]


IMAGE = np.random.default_rng(0).random((2, 3, 6, 7), "f4")
GRID = np.random.default_rng(1).uniform(-1.2, 1.2, (2, 4, 5, 2)).astype("f4")
ROIS = {"x": IMAGE, "r": np.float32([[0, 1, 4, 5], [2, 2, 2.2, 3]]), "i": np.array([1, 0])}


@pytest.mark.parametrize(
    ("opset", "node", "feeds"),
    [
        (9, "Slice<starts = [1, -3], ends = [9, -1], axes = [0, 3]>(x)", {"x": IMAGE}),
        (16, "GridSample(x, g)", {"x": IMAGE, "g": GRID}),
        (16, 'GridSample<mode = "bicubic">(x, g)', {"x": IMAGE, "g": GRID}),
        (10, "RoiAlign<output_height = 2>(x, r, i)", ROIS),
        (10, 'RoiAlign<output_height = 2, mode = "max">(x, r, i)', ROIS),
        (16, 'RoiAlign<output_height = 2, mode = "max">(x, r, i)', ROIS),
        (16, "RoiAlign<output_height = 2, spatial_scale = 0.5>(x, r, i)", ROIS),
    ],
)
def test_older_versions_agree_with_onnxruntime(opset, node, feeds):
    onnxruntime = pytest.importorskip("onnxruntime")
    inputs = ", ".join(f"{'int64' if name == 'i' else 'float'}[] {name}" for name in feeds)
    model = parse(f"g ({inputs}) => (float[] y) {{ y = {node} }}", opset)
    (expected,) = run_in_onnxruntime(onnxruntime, model, feeds)
    np.testing.assert_allclose(evaluate(model, feeds), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("node", "feeds"),
    [
        ("GridSample(a, b)", {"a": IMAGE[:, :, 0], "b": GRID[:, 0, :, :1]}),
        (
            "Slice(a, b, c)",
            {"a": np.array([*"abc"], object), "b": np.array([1]), "c": np.array([3])},
        ),
    ],
)
def test_what_has_no_kernel_goes_to_onnx(node, feeds):
    inputs = ", ".join(f"float[] {name}" for name in feeds)
    model = parse(f"g ({inputs}) => (float[] y) {{ y = {node} }}")
    (expected,) = ReferenceEvaluator(model).run(None, feeds)
    np.testing.assert_array_equal(evaluate(model, feeds), expected)


def test_the_old_names_of_modes_reach_onnxs_own_code():
    feeds = {"x": (IMAGE * 100).astype("i4"), "g": GRID}
    text = 'g (int32[] x, float[] g) => (int32[] y) {{ y = GridSample<mode = "{}">(x, g) }}'
    (expected,) = ReferenceEvaluator(parse(text.format("linear"))).run(None, feeds)
    np.testing.assert_array_equal(evaluate(parse(text.format("bilinear"), 16), feeds), expected)


@pytest.mark.parametrize("axes", [[0, -4], [0, 4], [0]])
def test_bad_axes_are_named(axes):
    model = parse("g (float[] x, int64[] s, int64[] a) => (float[] y) { y = Slice(x, s, s, a) }")
    with pytest.raises(foveal.InvalidArgument, match=r"^Slice: .*axes must"):
        evaluate(model, {"x": IMAGE, "s": np.array([0, 1]), "a": np.array(axes)})

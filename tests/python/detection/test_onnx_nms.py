"""onnx_nms, and ONNX's own node tests."""

import numpy as np
import pytest

import foveal
from support.detection import BOX_KINDS, SCORE_KINDS, reference_nms


def examples(op):
    """ONNX's own: (attributes, inputs, output, tolerances)."""
    onnx = pytest.importorskip("onnx")
    from support.onnx_models import node_tests

    for case in node_tests(op):
        (node,) = case.model.graph.node
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        for inputs, (output,) in case.data_sets:
            yield attributes, inputs, output, {"rtol": case.rtol, "atol": case.atol}


def test_onnx_node_tests_for_non_max_suppression():
    cases = list(examples("NonMaxSuppression"))
    assert len(cases) >= 9
    for attributes, (boxes, scores, *limits), expected, _ in cases:
        rows = foveal.onnx_nms(boxes, scores, *(limit.item() for limit in limits), **attributes)
        np.testing.assert_array_equal(rows, expected, strict=True)


def test_onnx_node_tests_for_roi_align():
    cases = [c for c in examples("RoiAlign") if c[0].get("mode", b"avg") == b"avg"]
    assert len(cases) >= 2
    for attributes, (input, rois, images), expected, tolerances in cases:
        result = foveal.roi_align(
            input,
            np.column_stack([images, rois]),
            (attributes["output_height"], attributes["output_width"]),
            attributes["spatial_scale"],
            attributes["sampling_ratio"],
            aligned=attributes["coordinate_transformation_mode"] == b"half_pixel",
        )
        np.testing.assert_allclose(result, expected, **tolerances)


@pytest.mark.parametrize("center_point_box", [False, True])
@pytest.mark.parametrize("kind", ["integers", "damaged", "clustered"])
def test_equals_onnxs_reference(rng, kind, center_point_box):
    onnx = pytest.importorskip("onnx")
    reference = pytest.importorskip("onnx.reference")
    names = ["boxes", "scores", "limit", "iou", "least"]
    node = onnx.helper.make_node(
        "NonMaxSuppression", names, ["rows"], center_point_box=int(center_point_box)
    )
    boxes = BOX_KINDS[kind](rng, 80).reshape(2, 40, 4).astype(np.float32)
    scores = rng.integers(9, size=(2, 2, 40)).astype(np.float32) / 10
    for limits in [
        (50, 0.5, -1),
        (3, 0.1, 0.3),
        (50, 0, 0),
        (50, 1, 0.7),
        (0, 0.5, 0),
        (-1, 0.5, 0),
    ]:
        inputs = (
            boxes,
            scores,
            np.int64(limits[:1]),
            np.float32(limits[1:2]),
            np.float32(limits[2:]),
        )
        with np.errstate(all="ignore"):
            (expected,) = reference.ReferenceEvaluator(node).run(
                None, dict(zip(names, inputs, strict=True))
            )
        rows = foveal.onnx_nms(boxes, scores, *limits, center_point_box=center_point_box)
        np.testing.assert_array_equal(rows, expected.reshape(-1, 3))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("threads", [1, 3])
def test_each_image_and_class_is_an_nms_without_nan_scores(simd_target, rng, dtype, threads):
    foveal.set_num_threads(threads)
    boxes = BOX_KINDS["clustered"](rng, 3000).reshape(2, 1500, 4).astype(dtype)
    scores = SCORE_KINDS["special"](rng, 9000).reshape(2, 1500, 3).astype(dtype).swapaxes(1, 2)
    exact = boxes.astype(np.promote_types(dtype, np.float32))
    expected = []
    for image, label in np.ndindex(2, 3):
        (numbers,) = np.nonzero(~np.isnan(scores[image, label]))
        kept = reference_nms(exact[image, numbers], scores[image, label, numbers], np.float32(0.4))
        expected += [[image, label, index] for index in numbers[kept]]
    assert foveal.onnx_nms(boxes[..., [2, 1, 0, 3]], scores, 2**63 - 1, 0.4).tolist() == expected


def test_the_threshold_is_a_float32():
    boxes, scores = np.float32([[[0, 0, 10, 1], [0, 0, 1, 1]]]), np.float32([[[0.9, 0.8]]])
    assert foveal.onnx_nms(boxes, scores, 5, 0.1).tolist() == [[0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_inputs(shape):
    rows = foveal.onnx_nms(np.ones((shape[0], shape[2], 4)), np.ones(shape), 5, 0.5)
    assert (rows.shape, rows.dtype) == ((0, 3), np.int64)

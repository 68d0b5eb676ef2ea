import numpy as np
import pytest

import foveal
from foveal._bench import scenes
from support.detection import reference_nms
from support.guarded import guarded


def reference(head, least, threshold, max_output=300, multi_label=False, class_agnostic=False):
    least = head.dtype.type(least)
    head = head.astype(np.promote_types(head.dtype, np.float32)).T
    table = head[:, 4:]
    if multi_label:
        anchors, classes = np.nonzero(table > least)
    else:
        (anchors,) = np.nonzero(table.max(axis=1) > least)
        classes = table[anchors].argmax(axis=1)
    centers, sizes, scores = head[anchors, :2], head[anchors, 2:4], table[anchors, classes]
    boxes = np.concatenate([centers - sizes / 2, centers + sizes / 2], axis=1)
    kept = reference_nms(boxes, scores, threshold, None if class_agnostic else classes)
    return np.column_stack([boxes, scores, classes])[kept[:max_output]].astype(np.float32)


def heads(rng, images, classes, anchors):
    """With ties within and between anchors, and a few scores that are not finite."""
    head = np.concatenate([scenes.yolo_head(rng, anchors, classes, anchors) for _ in range(images)])
    values = [0.1, 0.3, 0.5, 0.9, np.nan, np.inf, -np.inf]
    head[:, 4:] = rng.choice(values, head[:, 4:].shape, p=[0.7, 0.1, 0.1, 0.07, 0.01, 0.01, 0.01])
    return head


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("class_agnostic", [False, True])
def test_equals_the_steps_one_by_one(simd_target, rng, dtype, multi_label, class_agnostic):
    for classes, anchors, max_output in [
        (1, 1, 300),
        (1, 37, 5),
        (4, 7, 0),
        (7, 203, None),
        (10, 1031, 20),
    ]:
        head = guarded(heads(rng, 2, classes, anchors).astype(dtype))
        options = {
            "max_output": max_output,
            "multi_label": multi_label,
            "class_agnostic": class_agnostic,
        }
        results = foveal.decode_detections(head, 0.3, 0.45, **options)
        for result, image in zip(results, head, strict=True):
            np.testing.assert_array_equal(
                result, reference(image, 0.3, 0.45, **options), strict=True
            )


@pytest.mark.parametrize("levels", [1, 5, 1 << 20])
@pytest.mark.parametrize(
    ("class_agnostic", "max_output"), [(False, None), (False, 250), (True, 300)]
)
def test_many_more_candidates_than_are_held_at_once(rng, levels, class_agnostic, max_output):
    head = scenes.yolo_head(rng, 200, 60, 200)
    head[:, 4:] = 1 + rng.integers(levels, size=head[:, 4:].shape)
    options = {"max_output": max_output, "multi_label": True, "class_agnostic": class_agnostic}
    (result,) = foveal.decode_detections(head, 0.3, 0.3, **options)
    np.testing.assert_array_equal(result, reference(head[0], 0.3, 0.3, **options))


@pytest.mark.parametrize("images", [1, 3])
@pytest.mark.parametrize("threads", [1, 4])
def test_a_full_size_head_in_either_memory_order(rng, images, threads):
    foveal.set_num_threads(threads)
    head = np.concatenate([scenes.yolo_head(rng, 2000) for _ in range(images)])
    expected = [reference(image, 0.25, 0.7).tolist() for image in head]
    for view in (head, head.swapaxes(1, 2).copy().swapaxes(1, 2)):
        assert [rows.tolist() for rows in foveal.decode_detections(view, 0.25, 0.7)] == expected


@pytest.mark.parametrize("multi_label", [False, True])
def test_nothing_to_find(multi_label):
    for shape in [(0, 6, 9), (2, 6, 0), (2, 6, 9)]:
        results = foveal.decode_detections(np.zeros(shape), 0.5, 0.5, multi_label=multi_label)
        assert [(r.shape, r.dtype) for r in results] == [((0, 6), np.float32)] * shape[0]

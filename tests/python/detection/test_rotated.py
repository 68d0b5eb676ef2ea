"""rotated_box_iou against clipping in exact fractions, and rotated_nms against a greedy loop."""

import math
from fractions import Fraction

import numpy as np
import pytest

import foveal
from foveal._bench import scenes
from support.guarded import guarded


def polygon(box):
    x, y, width, height = (Fraction(float(value)) for value in box[:4])
    angle = math.radians(math.remainder(box[4], 360))
    cos, sin = Fraction(math.cos(angle)), Fraction(math.sin(angle))
    halves = [(i * width / 2, j * height / 2) for i, j in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
    return [(x + u * cos + v * sin, y - u * sin + v * cos) for u, v in halves]


def edges(points):
    return zip(points, points[1:] + points[:1], strict=True)


def area(points):
    return sum(p[0] * q[1] - p[1] * q[0] for p, q in edges(points)) / 2


def exact_iou(first, second):
    a, b = polygon(first), polygon(second)
    common = a
    for (x1, y1), (x2, y2) in edges(b):
        sided = [(p, (x2 - x1) * (p[1] - y1) - (y2 - y1) * (p[0] - x1)) for p in common]
        common = []
        for (p, s), (q, t) in edges(sided):
            common += [p] if s >= 0 else []
            if s * t < 0:
                common.append(tuple(u + (v - u) * s / (s - t) for u, v in zip(p, q, strict=True)))
    return float(area(common) / (area(a) + area(b) - area(common)))


def iou(first, second):
    return foveal.rotated_box_iou(np.float64([first]), np.float64([second]))[0, 0]


def random_boxes(rng, count, spread=10.0):
    low, high = [0, 0, 1, 1, -400], [spread, spread, 12, 12, 400]
    return rng.uniform(low, high, (count, 5))


def pairs(rng, kind):
    a, b = random_boxes(rng, 40), random_boxes(rng, 40)
    small = 10 ** rng.uniform(-14, -2, (40, 5)) * rng.choice([-1, 0, 1], (40, 5))
    if kind == "nearly identical":
        b = a + small
    elif kind == "nearly parallel":
        b[:, 4] = a[:, 4] + small[:, 4] + 90 * rng.integers(4, size=40)
    elif kind == "nested":
        b[:, :2], b[:, 2:4] = a[:, :2], b[:, 2:4] / 20
    elif kind == "thin":
        a[:, 3] = b[:, 3] = 1e-4
        b[::2] = a[::2] + small[::2] / 1000
    elif kind == "side by side":
        turn = np.radians(a[:, 4])
        b[:, 4], step = a[:, 4], (a[:, 2] + b[:, 2]) / 2 + small[:, 0]
        b[:, :2] = a[:, :2] + (step * [np.cos(turn), -np.sin(turn)]).T
    elif kind == "far away":
        a[:, :2], b[:, :2] = a[:, :2] + 3e6, b[:, :2] + 3e6
    elif kind in ("tiny", "huge"):
        scale = 1e-30 if kind == "tiny" else 1e30
        a[:, :4], b[:, :4] = a[:, :4] * scale, b[:, :4] * scale
    return a, b


KINDS = ["any", "nearly identical", "nearly parallel", "nested", "thin", "side by side", "far away"]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-7), ("float64", 1e-10)])
@pytest.mark.parametrize("kind", [*KINDS, "tiny", "huge"])
def test_iou_is_the_exact_one(rng, kind, dtype, tolerance, simd_target):
    a, b = (guarded(boxes.astype(dtype)) for boxes in pairs(rng, kind))
    result = foveal.rotated_box_iou(a, b)
    assert result.dtype == dtype
    assert np.abs(result.diagonal() - list(map(exact_iou, a, b))).max() <= tolerance
    assert np.array_equal(result, foveal.rotated_box_iou(b, a).T)
    assert np.all(foveal.rotated_box_iou(a, a).diagonal() == 1)
    assert 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 2, 4, 90), 1),
        ((0, 0, 4, 2, -540), 1),
        ((4, 0, 4, 2, 0), 0),
        ((3, 3, 4, 2, 270), 0),
        ((0, 0, 4, 2, 90), 1 / 3),
        ((1, 0, 2, 2, 0), 1 / 2),
    ],
)
def test_upright_boxes_are_exact(other, expected):
    assert iou((0, 0, 4, 2, 0), other) == expected


def test_angles_are_counter_clockwise_on_an_image():
    up_and_right = (3, -3, 1, 1, 0)
    assert iou((0, 0, 12, 2, 45), up_and_right) > 0 == iou((0, 0, 12, 2, -45), up_and_right)


def empty_boxes():
    boxes = np.tile([1.0, 1, 4, 4, 10], (20, 1))
    for row, (column, value) in enumerate(
        [(c, v) for c in range(5) for v in (np.nan, np.inf, -np.inf)] + [(2, 0), (3, 0), (2, -4)]
    ):
        boxes[row, column] = value
    boxes[18, 2:4], boxes[19, 3] = -4, -4
    return boxes


def test_an_empty_box_overlaps_nothing(simd_target):
    every = np.concatenate([empty_boxes(), [[1, 1, 4, 4, 10]]])
    assert np.argwhere(foveal.rotated_box_iou(every, every)).tolist() == [[20, 20]]


def test_dtypes_and_layouts(rng):
    boxes = random_boxes(rng, 9).astype("f2")
    wide = foveal.rotated_box_iou(boxes.astype("f8"), np.asfortranarray(boxes))
    assert np.array_equal(foveal.rotated_box_iou(boxes, boxes[::-1]), wide[:, ::-1].astype("f4"))
    assert foveal.rotated_box_iou(boxes[:0], boxes).shape == (0, 9)


def greedy(boxes, scores, threshold, classes=None):
    kept, rest = [], np.argsort(-scores, kind="stable")
    while len(rest):
        best, rest = rest[0], rest[1:]
        kept.append(best)
        overlaps = foveal.rotated_box_iou(boxes[[best]], boxes[rest])[0].astype("f8") > threshold
        rest = rest[~(overlaps & (classes is None or classes[rest] == classes[best]))]
    return kept


def scene(rng, kind, count):
    if kind == "clustered":
        return scenes.rotated(rng, kind, count)
    boxes = random_boxes(rng, count, 60)
    if kind == "every size":
        boxes[:, 2:4] = 10 ** rng.uniform(-1, 3, (count, 1)) * rng.uniform(0.1, 1, (count, 2))
    elif kind == "lattice":  # Many IoUs equal the threshold.
        boxes = rng.integers([0, 0, 1, 1, 0], [12, 12, 5, 5, 8], (count, 5)) * [1.0, 1, 2, 2, 45]
    elif kind == "far away":
        boxes[:, :2] += 10.0 ** rng.choice([7, 30], (count, 1))
    elif kind == "thin":
        boxes[:, 2:] = boxes[:, 2:] * [9, 0.05, 0.01] + [0, 0, 45]
    elif kind == "with empty ones":
        boxes[:20] = empty_boxes()
    elif kind == "beyond bounds":
        boxes[:4, :4] *= [1, 1, 1e200, 1]
        boxes[1] = boxes[0]
        return boxes
    return boxes.astype(rng.choice(["f4", "f8"]))


SCENES = ["any", "clustered", "every size", "lattice", "far away", "thin", "with empty ones"]


@pytest.mark.parametrize("count", [60, 700])
@pytest.mark.parametrize("kind", [*SCENES, "beyond bounds"])
def test_nms_is_the_greedy_loop(rng, kind, count, simd_target):
    for threshold in -0.1, 0, 1e-4, 0.1, 1 / 3, 0.5, 0.9, 1:
        boxes, scores = scene(rng, kind, count), rng.integers(count // 2, size=count).astype("f4")
        kept = foveal.rotated_nms(boxes, scores, threshold)
        assert kept.tolist() == greedy(boxes, scores, threshold), threshold


@pytest.mark.parametrize("threshold", [0, 0.5])
@pytest.mark.parametrize("crowd", [0, 5000])
def test_a_large_sparse_scene_equals_its_parts(rng, threshold, crowd, simd_target):
    parts = [scenes.rotated(rng, "scattered", 24_000, 16_000) for _ in range(3)]
    parts.append(scenes.rotated(rng, "clustered", crowd))
    part = np.repeat(np.arange(4), [len(boxes) for boxes in parts])
    boxes, scores = np.concatenate(parts), rng.random(len(part), "f4")
    boxes[:, 0] += 20_000 * part
    boxes[::1000, 2] = 0
    expected = foveal.rotated_nms(boxes, scores, threshold, classes=part)
    assert len(expected) < len(boxes) - crowd / 2
    np.testing.assert_array_equal(foveal.rotated_nms(boxes, scores, threshold), expected)


def test_nms_options_and_threads(rng):
    boxes, scores = scenes.rotated(rng, "clustered", 3000), rng.random(3000, "f4")
    classes = rng.choice([-5, 2**40, 7], 3000)
    expected = greedy(boxes, scores, 0.4, classes)
    for threads in 1, 3:
        foveal.set_num_threads(threads)

        def kept(**options):
            return foveal.rotated_nms(boxes, scores, 0.4, classes=classes, **options).tolist()

        assert kept() == expected
        assert kept(max_output=50) == expected[:50]
        assert kept(score_threshold=0.5) == [i for i in expected if scores[i] > 0.5]
    assert foveal.rotated_nms(boxes[:0], scores[:0], 0.5).shape == (0,)


def test_four_columns_are_refused():
    corners, rotated = np.zeros((2, 4)), np.zeros((2, 5))
    with pytest.raises(foveal.InvalidArgument, match=r"^rotated_box_iou: second .* \[N, 5\]"):
        foveal.rotated_box_iou(rotated, corners)
    with pytest.raises(foveal.InvalidArgument, match=r"^rotated_nms: .* must be 5, got 4"):
        foveal.rotated_nms(corners, [1.0, 2], 0.5)
    with pytest.raises(foveal.InvalidArgument, match=r"^nms: .* must be 4, got 5"):
        foveal.nms(rotated, [1.0, 2], 0.5)


def test_opcheck(rng):
    torch = pytest.importorskip("torch")
    from foveal.torch._ops import ops

    boxes = torch.tensor(random_boxes(rng, 6))
    torch.library.opcheck(ops.rotated_box_iou.default, (boxes.float(), boxes[:4]))
    torch.library.opcheck(ops.rotated_nms.default, (boxes, boxes[:, 0], 0.2))

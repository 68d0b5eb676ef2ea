import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import foveal
from foveal._bench import scenes
from support.detection import (
    BOX_KINDS,
    SCORE_KINDS,
    THRESHOLDS,
    best_first,
    each_simd_target,
    reference_nms,
)
from support.guarded import guarded

THREE = np.array([[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]], np.float32)


@pytest.fixture(scope="module")
def torchvision_nms():
    torch = pytest.importorskip("torch")
    ops = pytest.importorskip("torchvision").ops
    return lambda b, s, t: ops.nms(torch.from_numpy(b), torch.from_numpy(s), t).numpy()


def scene(rng, count, boxes="clustered", scores="random", dtype=np.float32):
    with np.errstate(over="ignore"):
        return (
            np.ascontiguousarray(BOX_KINDS[boxes](rng, count), dtype),
            SCORE_KINDS[scores](rng, count).astype(dtype),
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", BOX_KINDS)
def test_gives_torchvisions_indices(torchvision_nms, rng, kind, dtype):
    # The sizes lie on both sides of the switches to a radix sort and to a grid.
    counts = [1, 2, 7, 9, 32, 33, 300, 1024, 1025, 2500]
    score_kinds = itertools.cycle(SCORE_KINDS)
    cases = [(n, rng.choice(THRESHOLDS[:5])) for n in counts]
    cases += [(n, threshold) for threshold in THRESHOLDS for n in (40, 1030)]
    for count, threshold in cases:
        boxes, scores = scene(rng, count, kind, next(score_kinds), dtype)
        expected = torchvision_nms(boxes, scores, threshold).tolist()
        for target in each_simd_target():
            kept = foveal.nms(boxes, scores, threshold).tolist()
            assert kept == expected, f"{count} boxes at {threshold} on {target}"


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", BOX_KINDS)
def test_gives_torchvisions_indices_for_many_boxes(torchvision_nms, rng, kind, dtype):
    for threshold, scores in zip(THRESHOLDS[:9], itertools.cycle(SCORE_KINDS)):
        boxes, scores = scene(rng, 8000, kind, scores, dtype)
        expected = torchvision_nms(boxes, scores, threshold)
        np.testing.assert_array_equal(foveal.nms(boxes, scores, threshold), expected)


@settings(max_examples=60)
@given(
    boxes=arrays(np.float32, (12, 4), elements=st.floats(width=32) | st.integers(-3, 3)),
    scores=arrays(np.float32, 12, elements=st.floats(width=32)),
    threshold=st.floats(-0.1, 1.1) | st.floats(),
)
def test_any_floats_give_torchvisions_indices(torchvision_nms, boxes, scores, threshold):
    crowd = scene(np.random.default_rng(0), 1100, "integers")
    for padding in (0, 1100):
        b, s = (
            np.concatenate([a, more[:padding]])
            for a, more in zip((boxes, scores), crowd, strict=True)
        )
        assert foveal.nms(b, s, threshold).tolist() == torchvision_nms(b, s, threshold).tolist()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("threshold", [0.01, 0.3, 0.5, 0.9])
def test_pairs_at_the_edge_of_the_search_radius(rng, threshold, axis):
    """A box at one end of a larger one is as far from its centre as that IoU allows."""
    origins = np.stack(np.divmod(np.arange(900), 30), axis=1) * 300 + rng.random((900, 2))
    large = np.concatenate([origins, origins + rng.uniform(20, 100, (900, 2))], axis=1)
    small = large.copy()
    length = large[:, axis + 2] - large[:, axis]
    small[:, axis + 2] -= length * (1 - threshold * rng.uniform(1 - 1e-5, 1 + 1e-4, 900))
    boxes = np.concatenate([large, small]).astype(np.float32)
    scores = rng.random(1800, np.float32)
    expected = reference_nms(boxes, scores, threshold)
    assert 900 < len(expected) < 1800
    np.testing.assert_array_equal(foveal.nms(boxes, scores, threshold), expected)


@pytest.mark.parametrize(
    ("boxes", "scores", "threshold", "expected"),
    [
        (THREE, [-1, -2, -3], 0.5, [0, 2]),
        (THREE, [0.9, np.inf, -np.inf], 0.5, [1, 2]),
        (THREE, [0.9, np.inf, np.nan], 0.5, [2, 1]),
        (THREE, [-0.0, 0.0, 0.0], 0.5, [0, 2]),
        (np.float32([[0, 0, 10, 1], [0, 0, 1, 1]]), [0.9, 0.8], 0.1, [0]),
        (np.float64([[0, 0, 10, 1], [0, 0, 1, 1]]), [0.9, 0.8], 0.1, [0, 1]),
        (np.float16([[0, 0, 400, 400]] * 2), [0.9, 0.8], 0.5, [0]),
        (np.empty((0, 4)), [], 0.5, []),
    ],
)
def test_known_answers(boxes, scores, threshold, expected):
    kept = foveal.nms(boxes, np.array(scores, boxes.dtype), threshold)
    assert (kept.dtype, kept.tolist()) == (np.int64, expected)


@pytest.mark.parametrize("kind", ["clustered", "scattered", "identical", "damaged"])
@pytest.mark.parametrize("score_kind", SCORE_KINDS)
def test_max_output_gives_the_start_of_the_full_answer(rng, kind, score_kind):
    boxes, scores = scene(rng, 4000, kind, score_kind)
    classes = rng.integers(3, size=4000)
    for function, arguments in [(foveal.nms, ()), (foveal.batched_nms, (classes,))]:
        full = function(boxes, scores, *arguments, 0.5)
        for limit in (0, 1, 2, 30, 300, 650, 651, len(full), len(full) + 1, 2**63 - 1):
            kept = function(boxes, scores, *arguments, 0.5, max_output=limit)
            np.testing.assert_array_equal(kept, full[:limit])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [33, 1000, 2**15 - 1, 2**15])
def test_order_of_scores(rng, count, dtype):
    """A crowd of close scores beside distant ones defeats a sort on the leading bits."""
    crowded = np.where(
        rng.random(count) < 0.9, 1 + rng.random(count) * 1e-4, rng.normal(size=count)
    )
    for scores in [crowded, *(make(rng, count) for make in SCORE_KINDS.values())]:
        scores = scores.astype(dtype)
        kept = foveal.nms(np.zeros((count, 4)), scores, 1)
        np.testing.assert_array_equal(kept, best_first(scores))


def test_a_scan_that_keeps_thousands():
    """Below 0 there is no grid, and only a NaN IoU, as of two points, spares a box."""
    boxes = np.zeros((5000, 4), np.float32)
    boxes[4000:, 2:] = 1
    assert foveal.nms(boxes, np.ones(5000), -1).tolist() == list(range(4000))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("least", [0.3, 0.0, -np.inf, np.inf, np.nan])
def test_score_threshold_is_rounded_and_keeps_scores_above_it(simd_target, rng, dtype, least):
    boxes, _ = scene(rng, 333, "scattered")
    near = dtype(0.3)
    values = [near, np.nextafter(near, dtype(1)), 0.9, 0, -1, np.nan, np.inf, -np.inf]
    scores = rng.choice(np.array(values, dtype), 333)
    (passed,) = np.nonzero(scores > dtype(least))
    expected = passed[reference_nms(boxes[passed], scores[passed], 0.5)]
    np.testing.assert_array_equal(foveal.nms(boxes, scores, 0.5, score_threshold=least), expected)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_precision_is_computed_as_float32(torchvision_nms, simd_target, rng, name):
    torch = pytest.importorskip("torch")
    for count in (1, 5, 1001):
        boxes, scores = (
            torch.from_numpy(a).to(getattr(torch, name)) for a in scene(rng, count, "damaged")
        )
        expected = torchvision_nms(boxes.float().numpy(), scores.float().numpy(), 0.5)
        assert torch.equal(foveal.nms(boxes, scores, 0.5), torch.from_numpy(expected))


def test_any_strides_and_mixed_dtypes(rng):
    boxes, scores = scene(rng, 500)
    expected = reference_nms(boxes, scores, 0.5)
    table = np.concatenate([boxes, scores[:, None]], axis=1)
    unaligned = np.frombuffer(b"\0" + boxes.tobytes(), np.float32, offset=1).reshape(-1, 4)
    for b, s in [
        (table[:, :4], table[:, 4]),
        (np.asfortranarray(boxes), scores[::-1].copy()[::-1]),
        (unaligned, scores.astype(np.float64)),
        (guarded(boxes), guarded(scores)),
    ]:
        np.testing.assert_array_equal(foveal.nms(b, s, 0.5, score_threshold=-1), expected)


@pytest.mark.parametrize("kind", ["clustered", "scattered", "chain", "nested"])
def test_threads_do_not_change_the_answer(rng, kind):
    boxes, scores = scene(rng, 30_000, kind, "ascending" if kind == "chain" else "tied")
    classes = rng.integers(5, size=len(boxes))
    answers = []
    for threads in (1, 2, 7, 2, 7):
        foveal.set_num_threads(threads)
        kept = foveal.nms(boxes, scores, 0.5), foveal.batched_nms(boxes, scores, classes, 0.5)
        answers.append(np.concatenate(kept))
    assert all(np.array_equal(answer, answers[0]) for answer in answers)


def test_a_large_scene_of_separate_tiles_equals_its_parts(rng):
    tile = np.round(scenes.scattered(rng, 500, 200))
    shifts = np.stack(np.divmod(np.arange(400), 20), axis=1) * 256
    boxes = (tile + np.tile(shifts, 2)[:, None]).reshape(-1, 4).astype(np.float32)
    scores = rng.permutation(500).astype(np.float32)
    expected = reference_nms(tile, scores, 0.3)[:, None] + 500 * np.arange(400)
    np.testing.assert_array_equal(foveal.nms(boxes, np.tile(scores, 400), 0.3), expected.ravel())


CLASS_IDS = {
    "one": [7],
    "few": [0, 1, 2],
    "one_dominant": [3] * 20 + [-4, 9],
    "many": range(-200, 200),
    "far_apart": [-(2**63), -1, 0, 2**32, 2**32 + 1, 2**33, 2**63 - 1],
    "int32": np.int32([-(2**31), 5, 2**31 - 1]),
}


@pytest.mark.parametrize("ids", CLASS_IDS)
@pytest.mark.parametrize(("kind", "score_kind"), [("clustered", "tied"), ("damaged", "special")])
def test_batched_nms_is_nms_within_each_class(simd_target, rng, ids, kind, score_kind):
    for count, threshold in [(1, 0.5), (30, -1), (1300, 0.5)]:
        boxes, scores = scene(rng, count, kind, score_kind)
        classes = rng.choice(CLASS_IDS[ids], count)
        np.testing.assert_array_equal(
            foveal.batched_nms(boxes, scores, classes, threshold),
            reference_nms(boxes, scores, threshold, classes),
        )


@pytest.mark.parametrize("threshold", [0.5, -1])
def test_batched_nms_of_a_large_class_beside_small_ones(rng, threshold):
    boxes, scores = scene(rng, 5000, "clustered", "tied")
    classes = rng.choice(3, 5000, p=[0.9, 0.095, 0.005])
    np.testing.assert_array_equal(
        foveal.batched_nms(boxes, scores, classes, threshold),
        reference_nms(boxes, scores, threshold, classes),
    )


def test_batched_nms_does_not_shift_coordinates():
    boxes = np.float32([[0, 0, 10, 10], [-11, -11, -1, -1]])
    assert foveal.batched_nms(boxes, np.float32([0.9, 0.8]), [0, 1], 0.5).tolist() == [0, 1]


def test_batched_nms_orders_equal_scores_by_index(rng):
    boxes = np.arange(2000)[:, None] * [2.0, 0, 2, 0] + [0, 0, 1, 1]
    kept = foveal.batched_nms(boxes, np.ones(2000), rng.integers(9, size=2000), 0.5)
    assert kept.tolist() == list(range(2000))

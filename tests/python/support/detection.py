"""Plain references for the detection operators, and boxes that are hard on them."""

import numpy as np

import foveal
from foveal import _core
from foveal._bench import scenes


def each_simd_target():
    """Loops over the targets inside one test, whose reference is too slow to repeat."""
    before = foveal.build_info()["simd"]
    try:
        for target in _core.simd_targets():
            _core.set_simd_target(target)
            yield target
    finally:
        _core.set_simd_target(before)


def best_first(scores):
    is_number = ~np.isnan(scores)
    return np.lexsort((-np.where(is_number, scores, 0), is_number))


def reference_nms(boxes, scores, threshold, classes=None):
    """The textbook loop, in the boxes' precision."""
    order = best_first(scores)
    kept = []
    with np.errstate(all="ignore"):
        areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
        while len(order):
            best, order = order[0], order[1:]
            kept.append(best)
            low = np.maximum(boxes[best, :2], boxes[order, :2])
            high = np.minimum(boxes[best, 2:], boxes[order, 2:])
            sides = np.fmax(high - low, 0)
            common = sides[:, 0] * sides[:, 1]
            goes = (common / (areas[best] + areas[order] - common)).astype(np.float64) > threshold
            if classes is not None:
                goes &= classes[order] == classes[best]
            order = order[~goes]
    return np.array(kept, np.int64)


def _clustered(rng, n):
    return scenes.clustered(rng, n)[0].astype(np.float64)


def _scattered(rng, n):
    return scenes.scattered(rng, n, 12 * n**0.5).astype(np.float64)


def _from_origins(origins, sizes):
    return np.concatenate([origins, origins + sizes], axis=1).astype(np.float64)


def _with_one(box):
    def make(rng, n):
        boxes = _scattered(rng, n)
        boxes[n // 2] = box
        return boxes

    return make


def _thin(rng, n):
    sizes = np.where(rng.random((n, 1)) < 0.5, [[2000, 1]], [[1, 2000]]) * rng.uniform(1, 2, (n, 2))
    return _from_origins(rng.uniform(0, n / 8, (n, 2)), sizes)


def _nested(rng, n):
    return np.arange(1.0, n + 1)[:, None] * [-1, -1, 1, 1]


def _six_orders(rng, n):
    scale = 10 ** rng.uniform(-2, 4, (n, 1))
    return _from_origins(scale * rng.uniform(0, 3, (n, 2)), scale * rng.uniform(1, 2, (n, 2)))


def _integers(rng, n):
    """Many IoUs are exactly 1/2, 1/3 or 1/10."""
    return _from_origins(rng.integers(0, 2 + n**0.5, (n, 2)), rng.integers(0, 6, (n, 2)))


def _chain(rng, n):
    return np.arange(n)[:, None] * [1.0, 0, 1, 0] + [0, 0, 4, 4]


def _damaged(rng, n):
    boxes = _clustered(rng, n)
    rows = rng.integers(n, size=(4, n // 8 + 1))
    boxes[rows[0], 2] = boxes[rows[0], 0]
    boxes[rows[1]] = boxes[rows[1]][:, [2, 3, 0, 1]]
    boxes[rows[2]] = boxes[rows[2]][:, [2, 1, 0, 3]]
    strange = rng.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-45, 0], rows.shape[1])
    boxes[rows[3], rng.integers(4, size=rows.shape[1])] = strange
    return boxes


# Each takes a generator and a count of at least 1, and gives float64 boxes.
BOX_KINDS = {
    "clustered": _clustered,
    "scattered": _scattered,
    "integers": _integers,
    "damaged": _damaged,
    "duplicates": lambda rng, n: _scattered(rng, n)[rng.integers(n // 3 + 1, size=n) % n],
    "identical": lambda rng, n: np.tile([1.0, 2, 30, 40], (n, 1)),
    "zero_area": lambda rng, n: _scattered(rng, n)[:, [0, 1, 0, 3]],
    "nested": _nested,
    "chain": _chain,
    "thin": _thin,
    "six_orders": _six_orders,
    "one_giant": _with_one([-1e7, -1e7, 1e7, 1e7]),
    "one_far_away": _with_one([1e18, 1e18, 2e18, 2e18]),
    "shifted_by_class": lambda rng, n: _clustered(rng, n) + 7680 * rng.integers(80, size=(n, 1)),
    "coarse_coordinates": lambda rng, n: _scattered(rng, n) + 2**26,
    "overflowing_areas": lambda rng, n: _clustered(rng, n) * 7e16,
    "subnormal_areas": lambda rng, n: _scattered(rng, n) * 3e-24,
    "subnormal_widths": lambda rng, n: _scattered(rng, n) * [2e-46, 1e30, 2e-46, 1e30],
}


def _special_scores(rng, n):
    return rng.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 1e-45], n)


SCORE_KINDS = {
    "random": lambda rng, n: rng.random(n),
    "signed": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-30, 30, n),
    "tied": lambda rng, n: rng.integers(4, size=n) / 4,
    "nearly_tied": lambda rng, n: 1 + rng.integers(n, size=n) * 2.0**-40,
    "ascending": lambda rng, n: np.arange(n) / n,
    "special": _special_scores,
}

THRESHOLDS = [0.5, 0.0, 0.1, 1 / 3, 0.7, 0.95, 1e-4, 0.0011, 1 - 1e-7, 1.0, 1.5, -0.5, np.nan]

"""Seeded boxes like those that detectors produce."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def corners(centers: Floats, sizes: Floats) -> Floats:
    return np.concatenate([centers - sizes / 2, centers + sizes / 2], axis=1).astype(np.float32)


def clustered(rng: np.random.Generator, count: int) -> tuple[Floats, NDArray[np.int64]]:
    """Jittered copies of objects of 24 to 400 pixels in 1333x800, and the object of each."""
    objects = min(max(count // 50, 5), 300)
    centers = rng.uniform(0, (1333, 800), (objects, 2))
    sizes = rng.uniform(24, 400, (objects, 2))
    owner = rng.integers(objects, size=count)
    shifts = sizes[owner] * rng.normal(0, 0.1, (count, 2))
    stretches = np.exp(rng.normal(0, 0.15, (count, 2)))
    return corners(centers[owner] + shifts, sizes[owner] * stretches), owner


def scattered(rng: np.random.Generator, count: int, side: float = 4096) -> Floats:
    """Boxes of 8 to 32 pixels, uniform in a square."""
    return corners(rng.uniform(0, side, (count, 2)), rng.uniform(8, 32, (count, 2)))


def rotated(rng: np.random.Generator, kind: str, count: int, side: float = 4096) -> Floats:
    """Those boxes as (x, y, width, height, degrees). An object's copies are about parallel."""
    if kind == "clustered":
        boxes, owner = clustered(rng, count)
        angles = rng.uniform(-90, 90, count)[owner % count] + rng.normal(0, 5, count)
    else:
        boxes, angles = scattered(rng, count, side), rng.uniform(-90, 90, count)
    low, high = boxes[:, :2], boxes[:, 2:]
    return np.column_stack([(low + high) / 2, high - low, angles]).astype(np.float32)


def yolo_head(
    rng: np.random.Generator, candidates: int, classes: int = 80, anchors: int = 8400
) -> Floats:
    """A head [1, 4 + classes, anchors] in which so many clustered anchors score above 0.25."""
    boxes, owner = clustered(rng, candidates)
    head = rng.uniform(0, 0.05, (4 + classes, anchors))
    head[:4] = rng.uniform(8, 640, (4, anchors))
    chosen = rng.permutation(anchors)[:candidates]
    head[:2, chosen] = (boxes[:, :2] + boxes[:, 2:]).T / 2
    head[2:4, chosen] = (boxes[:, 2:] - boxes[:, :2]).T
    label = rng.integers(classes, size=owner.max() + 1)[owner]
    head[4 + label, chosen] = rng.uniform(0.26, 1, candidates)
    return head[None].astype(np.float32)


def rois(
    rng: np.random.Generator,
    count: int,
    image: tuple[int, int],
    sizes: tuple[float, float],
    batch: int = 1,
) -> Floats:
    """Rows of (batch index, x1, y1, x2, y2) inside an image of (height, width)."""
    size = rng.uniform(*sizes, (count, 2))
    origin = rng.random((count, 2)) * (image[::-1] - size)
    index = rng.integers(batch, size=(count, 1))
    return np.concatenate([index, origin, origin + size], axis=1).astype(np.float32)

"""Slices as NumPy indices, and shapes as ranges."""

import itertools

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def numpy_index(begin, end, strides=None, **masks):
    """The index that means what these arguments of strided_slice do."""
    index = []
    for i in range(len(begin)):
        open_begin, open_end, ellipsis, added, shrunk = (masks.get(m, 0) >> i & 1 for m in MASKS)
        if ellipsis:
            index.append(...)
        elif added:
            index.append(None)
        elif shrunk:
            index.append(begin[i])
        else:
            step = None if strides is None else strides[i]
            index.append(
                slice(None if open_begin else begin[i], None if open_end else end[i], step)
            )
    return tuple(index)


def contains(spec, shape):
    if spec.bounds is None:
        return True
    inside = (lo <= size <= hi for size, (lo, hi) in zip(shape, spec.bounds, strict=False))
    return len(shape) == len(spec.bounds) and all(inside)


def hull(shapes):
    """The tightest bounds on some shapes of one rank."""
    return tuple((min(sizes), max(sizes)) for sizes in zip(*shapes, strict=True))


def shapes_within(bounds):
    return itertools.product(*(range(lo, hi + 1) for lo, hi in bounds))

"""Resizing."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from foveal import _core
from foveal._arrays import Array, Layout
from foveal._pillow import PassOrder
from foveal._torch_route import needs_torch, through_torch

ResizeMode: TypeAlias = Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"]


def resize(
    input: Array,
    size: Sequence[int],
    mode: ResizeMode = "bilinear",
    antialias: bool = True,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
    pass_order: PassOrder | None = None,
    align_corners: bool = False,
) -> Array:
    """Resize a batch to `size`, (height, width) or (depth, height, width), as `interpolate` does.

    "nearest" is torch's "nearest-exact" and ignores `antialias`; "lanczos", "box" and "hamming"
    need it. `align_corners` is for "bilinear" and "bicubic", and puts the corners' centres on each
    other only with `antialias=False`. Antialiased uint8 equals Pillow bit for bit. Pillow's
    releases differ in which axis they resize first: `pass_order` picks one, and by default it is
    the one that is installed. Gradients reach a torch `input`.
    """
    options = size, mode, antialias, layout, output_layout, pass_order, align_corners
    if out is None and needs_torch(input):
        return through_torch("resize", input, *options)
    return _core.resize(input, *options, out)

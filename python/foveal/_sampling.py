"""Reading images at computed positions."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from foveal import _core
from foveal._arrays import Array, Layout, Numbers
from foveal._torch_route import needs_torch, through_torch

Mode: TypeAlias = Literal["bilinear", "nearest", "bicubic"]
Padding: TypeAlias = Literal["zeros", "border", "reflection"]


def grid_sample(
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    align_corners: bool = False,
    *,
    coordinates: Literal["normalized", "pixel"] = "normalized",
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Read `input` at the (x, y[, z]) positions in `grid`, as torch's function of this name does.

    `input` is `[N,C,H,W]` with a grid `[N,H',W',2]`, or `[N,C,D,H,W]` with `[N,D',H',W',3]`. It may
    hold floats, uint8, int16 or uint16, and for `"nearest"` any integers or bool. The result has
    its dtype. Positions span the image from -1 to 1, or with `coordinates="pixel"` count pixels
    from the first one's centre.
    """
    options = (mode, padding_mode, align_corners, coordinates, layout, output_layout)
    if out is None and needs_torch(input, grid):
        return through_torch("grid_sample", input, grid, *options)
    return _core.grid_sample(input, grid, *options, out)


def affine_grid(theta: Array, size: Sequence[int], align_corners: bool = False) -> Array:
    """Return the grid of `theta`, `[N,2,3]` or `[N,3,4]`, as torch's function of this name does.

    `size` is that of the image to be made: (N, C, H, W) or (N, C, D, H, W).
    """
    if needs_torch(theta):
        return through_torch("affine_grid", theta, size, align_corners)
    return _core.affine_grid(theta, size, align_corners)


def warp_affine(
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    *,
    inverse: bool = False,
    fill: Numbers = 0,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Warp images or volumes by `matrix`, `[2,3]` or `[3,4]` with an optional leading N.

    The matrix maps input pixels (x, y[, z]) to output pixels, as in OpenCV, or with `inverse` the
    other way. `size` is the result's (height, width) or (depth, height, width). `fill` is the
    value outside the image under zeros padding, or one for each channel.
    """
    options = (size, mode, padding_mode, inverse, fill, layout, output_layout)
    if out is None and needs_torch(input, matrix):
        return through_torch("warp_affine", input, matrix, *options)
    return _core.warp_affine(input, matrix, *options, out)


def warp_perspective(
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    *,
    inverse: bool = False,
    fill: Numbers = 0,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Warp images by a homography, `[3,3]` or `[N,3,3]`. The rest is as in `warp_affine`."""
    options = (size, mode, padding_mode, inverse, fill, layout, output_layout)
    if out is None and needs_torch(input, matrix):
        return through_torch("warp_perspective", input, matrix, *options)
    return _core.warp_perspective(input, matrix, *options, out)


def warp_flow(
    input: Array,
    flow: Array,
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    *,
    fill: Numbers = 0,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return `out[p] = input[p + flow[p]]`.

    `flow` is `[N,H,W,2]` or `[N,D,H,W,3]`, and holds (x, y[, z]) displacements in pixels. `fill` is
    the value outside the image under zeros padding, or one for each channel.
    """
    options = (mode, padding_mode, fill, layout, output_layout)
    if out is None and needs_torch(input, flow):
        return through_torch("warp_flow", input, flow, *options)
    return _core.warp_flow(input, flow, *options, out)

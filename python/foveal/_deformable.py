"""Deformable convolution and attention."""

from collections.abc import Sequence

from foveal import _core
from foveal._arrays import Array, as_pair
from foveal._torch_route import needs_torch, through_torch


def deform_conv2d(
    input: Array,
    offset: Array,
    weight: Array,
    bias: Array | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    mask: Array | None = None,
) -> Array:
    """Return torchvision's deformable convolution, [N, O, H', W'].

    `input` is [N, C, H, W], `weight` is [O, C / groups, kh, kw] and `bias` is [O]. `offset` is
    [N, 2 * offset groups * kh * kw, H', W'] and moves each tap of the kernel by (y, x) pixels.
    `mask`, with half as many channels, scales the taps. Gradients reach all five.
    """
    if needs_torch(input, offset, weight, bias, mask):
        pairs = as_pair(stride), as_pair(padding), as_pair(dilation)
        return through_torch("deform_conv2d", input, offset, weight, bias, *pairs, mask)
    return _core.deform_conv2d(input, offset, weight, bias, stride, padding, dilation, mask)


def deformable_attention(
    value: Array, level_shapes: Array, locations: Array, weights: Array
) -> Array:
    """Return Deformable DETR's multi-scale attention, [B, Q, heads * C].

    `value` is [B, S, heads, C]: the pixels of L maps, whose (height, width) are the rows of
    `level_shapes`. Each query and head sums bilinear samples at `locations`, [B, Q, heads, L, P, 2]
    as (x, y) from 0 to 1, times `weights`, [B, Q, heads, L, P]. Gradients reach all three.
    """
    if needs_torch(value, locations, weights):
        return through_torch("deformable_attention", value, level_shapes, locations, weights)
    return _core.deformable_attention(value, level_shapes, locations, weights)

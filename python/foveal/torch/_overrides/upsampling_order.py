"""The order in which torch sums the terms of a float32 `interpolate` in 2-D."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from foveal.torch._hook import noise

# Ours, where we do not follow torch's.
ANY = "any"

# An image has at most this many channels. With more, torch's order is kept only where it costs
# nothing, which is on planes whose rows are at least this long.
IMAGE_CHANNELS = 4
_LONG_ROW = 64
# torch's bilinear kernel for channels last also takes results whose sides add up to this or less.
_SMALL_SIDES = 128
_USUAL_ORDERS = ("axes", "axes_fused")


def order_for(
    input: Tensor, size: Sequence[int], is_bilinear: bool, usual_order: Callable[[bool], str]
) -> str:
    """`usual_order(is_serial)` gives what `find_usual_order` found on one thread, or on several."""
    shape = input.shape
    if not (len(size) == len(shape) - 2 == 2 and input.is_cpu):
        return ANY
    if shape[2] == size[0] and shape[3] == size[1]:
        return ANY
    by_corners = is_bilinear and _sums_by_corners(input, size)
    if shape[1] > IMAGE_CHANNELS and (by_corners or input.stride(3) != 1 or size[1] < _LONG_ROW):
        return ANY
    order = usual_order(torch.get_num_threads() == 1)
    return "corners" if by_corners and order != ANY else order


def find_usual_order(
    is_bilinear: bool, gives_torchs_bits: Callable[[Tensor, Sequence[int], str], bool]
) -> str:
    """That depends on torch's compiler, its instruction set and its choice of kernel."""

    def fits(order: str, image: Tensor, size: Sequence[int]) -> bool:
        by_corners = is_bilinear and _sums_by_corners(image, size)
        return gives_torchs_bits(image, size, "corners" if by_corners else order)

    images = noise(2, 1, 37, 83), noise(1, 3, 37, 83), noise(1, 37, 83, 4).movedim(3, 1)
    calls = [*itertools.product(images, [(7, 122), (109, 19)])]
    return next((o for o in _USUAL_ORDERS if all(fits(o, *call) for call in calls)), ANY)


def _sums_by_corners(input: Tensor, size: Sequence[int]) -> bool:
    """Whether torch takes its bilinear kernel for channels last."""
    channels = input.shape[1]
    return (
        sum(size) <= _SMALL_SIDES
        or (channels == 3 and torch.get_num_threads() == 1)
        or (channels > 3 and input.is_contiguous(memory_format=torch.channels_last))
    )

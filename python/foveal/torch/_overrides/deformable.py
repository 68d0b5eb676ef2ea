"""torchvision's deformable convolution."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import INVALID, SMALL, Decline, Example, Function, Reason, example, settings
from foveal.torch._hook import DTYPE, FULL_FLOATS, NON_FINITE, noise
from foveal.torch._overrides.override import Override

# No product of two such values overflows in float32.
_LARGEST_FACTOR = 1e18
# foveal copies the input and the weights, which pays only if enough samples are taken.
_MIN_PIXELS = 16
_MAX_PIXELS_PER_SAMPLE = 64


class _Convolution(Override):
    module = "torchvision"
    compare = Override.compare_rounded

    def screen(self, entry: Function, decline: Decline) -> Function:
        def unless_small(*arguments: Any) -> Any:
            # The backward pass has the gradient in front of the same arguments.
            if settings.thresholds and _takes_few_samples(*arguments[-14:-11]):
                decline(SMALL)
                return self.original(*arguments)
            return entry(*arguments)

        return unless_small


class DeformConv2d(_Convolution):
    name = "torchvision::deform_conv2d"

    def serve(self, *arguments: Any) -> Tensor | Reason:
        ours = _translated(arguments)
        if isinstance(ours, str):
            return ours
        result: Tensor = _core.deform_conv2d(*ours)
        return result

    def examples(self) -> Iterator[Example]:
        for arguments in _example_arguments():
            yield example(*arguments)


class DeformConv2dBackward(_Convolution):
    name = "torchvision::_deform_conv2d_backward"

    def serve(self, grad: Tensor, *arguments: Any) -> tuple[Any, ...] | Reason:
        ours = _translated(arguments)
        if isinstance(ours, str):
            return ours
        input, weight, _, mask, *_ = arguments
        if grad.dtype is not input.dtype:
            return DTYPE
        # The original skips some taps of weight 0, so it spreads NaN to other places.
        if not all(_core.is_bounded(x, _LARGEST_FACTOR) for x in (grad, input, weight)):
            return NON_FINITE
        of_input, of_offset, of_weight, of_bias, of_mask = _core.deform_conv2d_backward(
            grad, *ours, True, True, True, True, True
        )
        if of_mask is None:
            of_mask = mask.new_zeros(mask.shape)
        return of_input, of_weight, of_offset, of_mask, of_bias

    def examples(self) -> Iterator[Example]:
        for arguments in _example_arguments():
            yield example(noise(1, 2, *arguments[2].shape[2:], low=-1), *arguments)


def _takes_few_samples(input: Tensor, weight: Tensor, offset: Tensor) -> bool:
    pixels = offset.shape[2:].numel()
    samples = pixels * weight.shape[2:].numel()
    if input.shape[2:].numel() > _MAX_PIXELS_PER_SAMPLE * samples:
        return True
    return bool(input.shape[:1].numel() * pixels < _MIN_PIXELS)


def _translated(arguments: Sequence[Any]) -> tuple[Any, ...] | Reason:
    """torchvision's arguments as foveal's, which leave the numbers of groups to the shapes."""
    input, weight, offset, mask, bias, *options, groups, offset_groups, use_mask = arguments
    dtype = input.dtype
    if dtype not in FULL_FLOATS or any(x.dtype is not dtype for x in (weight, offset, mask, bias)):
        return DTYPE
    if not input.dim() == weight.dim() == offset.dim() == 4 or mask.shape[:1] != input.shape[:1]:
        return INVALID
    outputs, group_channels, height, width = weight.shape
    channels = groups * group_channels, 2 * offset_groups * height * width
    if channels != (input.shape[1], offset.shape[1]) or outputs * input.shape[0] == 0:
        return INVALID
    # The original scales each sample, where foveal scales its four weights, some of which are 0.
    if use_mask and not _core.is_bounded(mask, _LARGEST_FACTOR):
        return NON_FINITE
    pairs = options[:2], options[2:4], options[4:]
    return input, offset, weight, bias, *pairs, mask if use_mask else None


def _example_arguments() -> Iterator[tuple[Any, ...]]:
    input, bias = noise(1, 4, 4, 5, low=-1), noise(2)
    offset, mask = noise(1, 24, 3, 3, low=-2, high=2), noise(1, 12, 3, 3)
    yield input, noise(2, 2, 2, 3), offset, mask, bias, 2, 1, 1, 1, 1, 2, 2, 2, True
    # Without offsets every tap is on a pixel's centre, or the padding's, where the derivative is a
    # matter of choice.
    still = torch.zeros(1, 18, 4, 5, dtype=input.dtype, device="cpu")
    yield input, noise(2, 4, 3, 3), still, noise(1, 1), bias, 1, 1, 1, 1, 1, 1, 1, 1, False

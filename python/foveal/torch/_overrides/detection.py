"""torchvision's nms, rotated IoU and RoI operators."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NoReturn

import torch
from torch import Tensor

from foveal import _core
from foveal._errors import Error, InvalidArgument
from foveal._takeover import (
    INVALID,
    SMALL,
    Comparison,
    Decline,
    Example,
    Function,
    Reason,
    example,
    settings,
    worst_of,
)
from foveal.torch._compare import compare_floats, compare_metadata
from foveal.torch._hook import (
    DTYPE,
    FULL_FLOATS,
    LARGEST_SAMPLE,
    NON_FINITE,
    noise,
    serial_after_fork,
)
from foveal.torch._overrides.override import Override

_LAYOUTS = "channels_first", None

# torchvision's roi_pool holds a box's edges and their differences in 32 bits.
_MAX_POOL_COORDINATE = 1e9
# torchvision's rotated IoU has absolute tolerances, which put it far from the true one for smaller
# boxes. Its products of four larger values may overflow.
_MIN_ROTATED_SIDE = 2
_MAX_ROTATED_VALUE = 1e9
# With fewer pairs, looking for such boxes would be a noticeable share of the original's time.
_MIN_PAIRS = 1024
# Searching so many takes less time than making a view of a tensor.
_QUICKLY_SEARCHED_ELEMENTS = 16384


class Nms(Override):
    name = "torchvision::nms"
    module = "torchvision"

    def serve(self, boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor | Reason:
        if not _are_full_floats(boxes, scores):
            return DTYPE
        if not boxes.is_cpu:  # torchvision's CUDA kernel takes a float.
            iou_threshold = ctypes.c_float(iou_threshold).value
        keep: Tensor = _core.nms(boxes, scores, iou_threshold, None, None)
        return keep

    def examples(self) -> Iterator[Example]:
        yield example(example_boxes(24), noise(24), 0.3)


class RotatedIou(Override):
    name = "torchvision::box_iou_rotated"
    module = "torchvision"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def unless_small(first: Tensor, second: Tensor) -> Any:
            if first.numel() * second.numel() < 25 * _MIN_PAIRS and settings.thresholds:
                decline(SMALL)
                return original(first, second)
            return entry(first, second)

        return unless_small

    @serial_after_fork()
    def serve(self, first: Tensor, second: Tensor) -> Tensor | Reason:
        if not _are_full_floats(first, second):
            return DTYPE
        for boxes in first, second:
            if boxes.dim() != 2 or boxes.shape[1] != 5 or boxes.shape[0] == 0:
                return INVALID
            if not _core.is_bounded(boxes, _MAX_ROTATED_VALUE):
                return "non-finite or huge boxes"
            if boxes[:, 2:4].min().item() < _MIN_ROTATED_SIDE:
                return "tiny or empty boxes"
        overlaps: Tensor = _core.rotated_box_iou(first, second)
        return overlaps.float()

    def examples(self) -> Iterator[Example]:
        boxes = torch.cat([noise(9, 4, low=4, high=12), noise(9, 1, low=-180, high=180)], 1)
        yield example(boxes[:4], boxes[4:])

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        """The accuracy rule's range is that of an IoU, and not that of the coordinates."""
        double = self.original_in(torch.float64, arguments)
        values = compare_floats(ours, theirs, double, theirs.new_ones(1))
        return worst_of([compare_metadata(ours, theirs), values])


class _RoiOperator(Override):
    """Raises for a RoI with which the original would read or write outside its memory."""

    module = "torchvision"
    # Where a backward pass has the input's four sizes among its arguments.
    shape_at: ClassVar[int | None] = None
    # Whether pixels are read at computed positions, without a test against the input's bounds.
    interpolates: ClassVar[bool] = False

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        first, rois = arguments[:2]
        shape = first.shape
        is_shaped = len(shape) == 4 and shape[1] > 0 and rois.shape[1:] == (5,)
        if is_shaped and rois.is_cpu and rois.is_floating_point() and rois.numel() > 0:
            at = self.shape_at
            self._refuse_crash(arguments, shape if at is None else arguments[at : at + 4])
        return self.original(*arguments, **keywords)

    def _refuse_crash(self, arguments: tuple[Any, ...], input_shape: Sequence[int]) -> None:
        rois = arguments[1]
        batch_size, _, height, width = input_shape
        if self.interpolates and height * width == 0:
            raise InvalidArgument(f"{self.name}: input must have pixels, got {height} x {width}")
        wide = rois if rois.dtype in FULL_FLOATS else rois.float()
        not_finite, outside_batch, _ = _core.screen_rois(wide, batch_size)
        # With an adaptive sampling ratio the original takes no samples of such a box.
        if not_finite >= 0 and self.interpolates and arguments[-2] > 0:
            self._refuse(rois, not_finite, "finite coordinates")
        if outside_batch >= 0 and (batch_size == 0 or not self._checks_batch_index(arguments)):
            self._refuse(rois, outside_batch, f"a batch index in [0, {batch_size})")

    def _checks_batch_index(self, arguments: tuple[Any, ...]) -> bool:
        """Newer releases do. They refuse -0.5, which the others safely read as 0."""
        harmless = torch.zeros_like(arguments[1])
        harmless[:, 0] = -0.5
        try:
            self.original(arguments[0], harmless, *arguments[2:])
        except RuntimeError:
            return True
        return False

    def _refuse(self, rois: Tensor, row: int, expected: str) -> NoReturn:
        raise InvalidArgument(
            f"{self.name}: rois[{row}] must have {expected}, got {rois[row].tolist()}"
        )


class RoiAlign(_RoiOperator):
    name = "torchvision::roi_align"
    interpolates = True

    def serve(
        self,
        input: Tensor,
        rois: Tensor,
        scale: float,
        height: int,
        width: int,
        sampling_ratio: int,
        aligned: bool,
    ) -> Tensor | Reason:
        if not _are_full_floats(input, rois):
            return DTYPE
        if input.dim() != 4:
            return INVALID
        if aligned and sampling_ratio <= 0 and rois.is_cpu and _core.screen_rois(rois, 0)[2] >= 0:
            return "inverted boxes"  # torchvision raises for some.
        # torchvision makes NaN of an infinite pixel with weight 0. The smaller of the input and the
        # result is searched for one.
        result_elements = rois.numel() // 5 * input.shape[1] * height * width
        searches_input = input.numel() <= max(result_elements, _QUICKLY_SEARCHED_ELEMENTS)
        if searches_input and not _is_finite(input):
            return NON_FINITE
        pooled: Tensor = _core.roi_align(
            input, rois, (height, width), scale, sampling_ratio, aligned, *_LAYOUTS, None
        )
        # For a sample outside the image it reads each plane's first pixel with that weight.
        if searches_input or (_is_finite(pooled) and _is_finite(input[:, :, :1, :1])):
            return pooled
        return NON_FINITE

    def examples(self) -> Iterator[Example]:
        for sampling_ratio, aligned in (0, True), (2, False):
            yield example(noise(1, 2, 6, 7), _example_rois(), 0.5, 2, 3, sampling_ratio, aligned)

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().fall_back(*arguments, **keywords)
        except ValueError as error:
            # For an inverted box the original throws std::length_error, which arrives as this.
            if isinstance(error, Error) or _torch_ops_raise_value_errors():
                raise
            raise RuntimeError(*error.args) from None

    compare = Override.compare_rounded


class RoiAlignBackward(_RoiOperator):
    name = "torchvision::_roi_align_backward"
    shape_at = 5
    interpolates = True

    def serve(
        self, grad: Tensor, rois: Tensor, scale: float, height: int, width: int, *rest: int
    ) -> Tensor | Reason:
        *input_shape, sampling_ratio, aligned = rest
        if not _are_full_floats(grad, rois):
            return DTYPE
        if not _is_finite(grad):
            return NON_FINITE
        gradient: Tensor = _core.roi_align_backward(
            grad, rois, input_shape, (height, width), scale, sampling_ratio, aligned, *_LAYOUTS
        )
        return gradient

    def examples(self) -> Iterator[Example]:
        for options in (0, True), (2, False):
            yield example(noise(4, 2, 2, 3), _example_rois(), 0.5, 2, 3, 1, 2, 6, 7, *options)

    compare = Override.compare_rounded


class RoiPool(_RoiOperator):
    name = "torchvision::roi_pool"

    def serve(
        self, input: Tensor, rois: Tensor, scale: float, height: int, width: int
    ) -> tuple[Tensor, Tensor] | Reason:
        if not _are_full_floats(input, rois):
            return DTYPE
        if rois.is_cpu and not _core.is_bounded(rois, _MAX_POOL_COORDINATE / max(1, abs(scale))):
            return "non-finite or huge boxes"
        pooled: tuple[Tensor, Tensor] = _core.roi_pool_with_argmax(
            input, rois, (height, width), scale, *_LAYOUTS
        )
        return pooled

    def examples(self) -> Iterator[Example]:
        yield example(noise(1, 2, 6, 7), _example_rois(), 0.5, 2, 3)


class RoiPoolBackward(_RoiOperator):
    name = "torchvision::_roi_pool_backward"
    shape_at = 6

    def serve(
        self,
        grad: Tensor,
        rois: Tensor,
        argmax: Tensor,
        scale: float,
        height: int,
        width: int,
        *input_shape: int,
    ) -> Tensor | Reason:
        if not _are_full_floats(grad, rois) or argmax.dtype is not torch.int32:
            return DTYPE
        gradient: Tensor = _core.roi_pool_backward(
            grad, rois, argmax, input_shape, (height, width), scale, *_LAYOUTS
        )
        return gradient

    def examples(self) -> Iterator[Example]:
        rois = _example_rois()
        _, argmax = _core.roi_pool_with_argmax(noise(1, 2, 6, 7), rois, (2, 3), 0.5, *_LAYOUTS)
        yield example(noise(4, 2, 2, 3), rois, argmax, 0.5, 2, 3, 1, 2, 6, 7)

    compare = Override.compare_rounded


def example_boxes(count: int) -> Tensor:
    return noise(count, 2, 2, high=8).cumsum(1).flatten(1)


def _example_rois() -> Tensor:
    return torch.nn.functional.pad(example_boxes(4), (1, 0))


def _are_full_floats(first: Tensor, second: Tensor) -> bool:
    """torchvision refuses two dtypes, and computes in half precision where we would not."""
    dtype = first.dtype
    return dtype in FULL_FLOATS and second.dtype is dtype


def _torch_ops_raise_value_errors() -> bool:
    """For such C++ exceptions. Newer releases make a RuntimeError of each."""
    try:
        torch.ops.aten.Int.str("")  # std::stoll throws.
    except (RuntimeError, ValueError) as error:
        return isinstance(error, ValueError)
    return False


def _is_finite(values: Tensor) -> bool:
    """As far as is known without waiting for a device."""
    return not values.is_cpu or _core.is_bounded(values, LARGEST_SAMPLE)

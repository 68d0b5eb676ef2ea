"""torchvision's nms and RoI operators."""

import ctypes
from typing import Any, ClassVar

import torch
from torch import Tensor

from foveal import _core
from foveal._errors import InvalidArgument
from foveal.torch._overrides.override import DTYPE, FULL_FLOATS, Override, Reason

_LAYOUTS = "channels_first", None
_NON_FINITE = "non-finite values"

# torchvision's roi_pool holds a box's edges and their differences in 32 bits.
_MAX_POOL_COORDINATE = 1e9


class Nms(Override):
    name = "torchvision::nms"

    def serve(self, boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor | Reason:
        if not _are_full_floats(boxes, scores):
            return DTYPE
        if not boxes.is_cpu:  # torchvision's CUDA kernel takes a float.
            iou_threshold = ctypes.c_float(iou_threshold).value
        keep: Tensor = _core.nms(boxes, scores, iou_threshold, None, None)
        return keep


class _RoiOperator(Override):
    """Raises for a RoI with which the original would read or write outside its memory."""

    # Where a backward pass has the input's four sizes among its arguments.
    shape_at: ClassVar[int | None] = None
    # Whether pixels are read at computed positions, without a test against the input's bounds.
    interpolates: ClassVar[bool] = False

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        first, rois = arguments[:2]
        is_shaped = first.dim() == 4 and first.shape[1] > 0 and rois.shape[1:] == (5,)
        if is_shaped and rois.is_cpu and rois.is_floating_point() and len(rois) > 0:
            self._refuse_crash(arguments)
        return self.original(*arguments, **keywords)

    def _refuse_crash(self, arguments: tuple[Any, ...]) -> None:
        first, rois = arguments[:2]
        at = self.shape_at
        batch_size, _, height, width = first.shape if at is None else arguments[at : at + 4]
        if self.interpolates and height * width == 0:
            raise InvalidArgument(f"{self.name}: input must have pixels, got {height} x {width}")
        # With an adaptive sampling ratio the original takes no samples of such a box.
        if self.interpolates and arguments[-2] > 0:
            self._require(rois, rois[:, 1:].isfinite().all(dim=1), "finite coordinates")
        images = rois[:, 0].trunc()
        in_batch = (images >= 0) & (images < batch_size)
        if not in_batch.all() and (batch_size == 0 or not self._checks_batch_index(arguments)):
            self._require(rois, in_batch, f"a batch index in [0, {batch_size})")

    def _checks_batch_index(self, arguments: tuple[Any, ...]) -> bool:
        """Newer releases do. They refuse -0.5, which the others safely read as 0."""
        harmless = torch.zeros_like(arguments[1])
        harmless[:, 0] = -0.5
        try:
            self.original(arguments[0], harmless, *arguments[2:])
        except RuntimeError:
            return True
        return False

    def _require(self, rois: Tensor, sound: Tensor, expected: str) -> None:
        if not sound.all():
            row = int((~sound).nonzero()[0])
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
        pooled: Tensor = _core.roi_align(
            input, rois, (height, width), scale, sampling_ratio, aligned, *_LAYOUTS, None
        )
        if aligned and sampling_ratio <= 0 and rois.is_cpu and (rois[:, 3:] < rois[:, 1:3]).any():
            return "inverted boxes"  # torchvision raises for some.
        # torchvision makes NaN of an infinite pixel with weight 0, and reads each plane's first
        # pixel with that weight for a sample outside the image.
        return pooled if _is_finite(pooled) and _is_finite(input[:, :, :1, :1]) else _NON_FINITE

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
            return _NON_FINITE
        gradient: Tensor = _core.roi_align_backward(
            grad, rois, input_shape, (height, width), scale, sampling_ratio, aligned, *_LAYOUTS
        )
        return gradient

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

    compare = Override.compare_rounded


def _are_full_floats(first: Tensor, second: Tensor) -> bool:
    """torchvision refuses two dtypes, and computes in half precision where we would not."""
    dtype = first.dtype
    return dtype in FULL_FLOATS and second.dtype is dtype


def _is_finite(values: Tensor) -> bool:
    """As far as is known without waiting for a device."""
    return not values.is_cpu or _core.is_bounded(values, 1e38)

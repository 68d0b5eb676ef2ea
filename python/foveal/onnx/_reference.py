"""Operators for onnx's ReferenceEvaluator. What foveal has no kernel for goes to onnx's own."""

from typing import Any

import numpy as np
import onnx
from onnx.reference.op_run import OpRun
from onnx.reference.ops import load_op

import foveal
from foveal._arrays import Array
from foveal._errors import InvalidArgument
from foveal._spec import UNBOUNDED
from foveal.onnx._shapes import slice_axes

_MODES = {"linear": "bilinear", "cubic": "bicubic"}


def reference_ops() -> list[type[OpRun]]:
    """Return the `new_ops` of `onnx.reference.ReferenceEvaluator` that run on foveal's kernels."""
    return [AffineGrid, GridSample, NonMaxSuppression, RoiAlign, Slice]


def _listed(values: Any) -> Any:
    return None if values is None else np.ravel(values).tolist()


def _scalar(value: Array | None, default: Any) -> Any:
    return default if value is None or value.size == 0 else value.flat[0].item()


def _run_in_onnx(op: OpRun, *inputs: Array, **attributes: Any) -> tuple[Array]:
    """onnx has one version of each, the newest, so `attributes` are in its terms."""
    node = onnx.helper.make_node(
        op.onnx_node.op_type, op.onnx_node.input, op.onnx_node.output, **attributes
    )
    return (load_op("", node.op_type)(node, op.run_params).run(*inputs)[0],)


class Slice(OpRun):
    op_domain = ""

    def _run(
        self, data: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None
    ) -> tuple[Array]:
        starts, ends, axes, steps = map(_listed, (starts, ends, axes, steps))
        begin, end, strides = [0] * data.ndim, [UNBOUNDED] * data.ndim, [1] * data.ndim
        for i, axis in enumerate(slice_axes(data.ndim, axes, starts, ends, steps)):
            # ONNX moves a start before the first element onto it, even when going backwards.
            begin[axis] = max(starts[i], -data.shape[axis])
            end[axis] = ends[i]
            strides[axis] = 1 if steps is None else steps[i]
        if data.dtype.hasobject:
            return (data[tuple(map(slice, begin, end, strides))],)
        return (foveal.strided_slice(data, begin, end, strides),)


class GridSample(OpRun):
    op_domain = ""

    def _run(
        self, x: Array, grid: Array, mode: str, padding_mode: Any, align_corners: int
    ) -> tuple[Array]:
        our_mode: Any = _MODES.get(mode, mode)
        # ONNX truncates integer results, where foveal rounds them.
        if x.ndim in (4, 5) and x.dtype.name in ("float16", "bfloat16", "float32", "float64"):
            return (foveal.grid_sample(x, grid, our_mode, padding_mode, bool(align_corners)),)
        mode = mode.removeprefix("bi")  # Opset 16's names.
        return _run_in_onnx(
            self, x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners
        )


class AffineGrid(OpRun):
    op_domain = ""

    def _run(self, theta: Array, size: Array, align_corners: int) -> tuple[Array]:
        return (foveal.affine_grid(theta, _listed(size), bool(align_corners)),)


class RoiAlign(OpRun):
    op_domain = ""

    def _run(self, x: Array, rois: Array, indices: Array, **attributes: Any) -> tuple[Array]:
        if self.run_params["opsets"].get("", 16) < 16:
            attributes["coordinate_transformation_mode"] = "output_half_pixel"
        if attributes["mode"] != "avg":
            return _run_in_onnx(self, x, rois, indices, **attributes)
        if rois.ndim != 2 or rois.shape != (*indices.shape, 4):
            raise InvalidArgument(
                "RoiAlign: rois and batch_indices must have shapes [K, 4] and [K], "
                f"got {rois.shape} and {indices.shape}"
            )
        # A 16-bit float cannot hold every batch index.
        boxes = np.empty((len(rois), 5), np.float64 if rois.dtype == np.float64 else np.float32)
        boxes[:, 0], boxes[:, 1:] = indices, rois
        size = int(attributes["output_height"]), int(attributes["output_width"])
        aligned = attributes["coordinate_transformation_mode"] == "half_pixel"
        scale, ratio = float(attributes["spatial_scale"]), int(attributes["sampling_ratio"])
        return (foveal.roi_align(x, boxes, size, scale, ratio, aligned),)


class NonMaxSuppression(OpRun):
    op_domain = ""

    def _run(
        self,
        boxes: Array,
        scores: Array,
        limit: Array | None = None,
        iou_threshold: Array | None = None,
        score_threshold: Array | None = None,
        center_point_box: int = 0,
    ) -> tuple[Array]:
        selected = foveal.onnx_nms(
            boxes,
            scores,
            max(_scalar(limit, 0), 0),
            _scalar(iou_threshold, 0.0),
            _scalar(score_threshold, None),
            center_point_box=bool(center_point_box),
        )
        return (selected,)

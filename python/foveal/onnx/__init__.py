"""Shape inference for ONNX models, and ONNX's operators on foveal's kernels."""

from foveal.onnx._inference import infer_shapes, shape_ranges
from foveal.onnx._reference import reference_ops

__all__ = ["infer_shapes", "reference_ops", "shape_ranges"]

"""The operators around a vision network: decoding, copies, sampling and detection."""

from foveal import _core
from foveal import _link as _link
from foveal._augmentation import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    autocontrast,
    equalize,
    gaussian_blur,
    invert,
    normalize,
    pillow_transform,
    posterize,
    solarize,
    to_grayscale,
)
from foveal._deformable import deform_conv2d, deformable_attention
from foveal._detection import (
    batched_nms,
    decode_detections,
    nms,
    nms_padded,
    onnx_nms,
    roi_align,
    roi_pool,
    rotated_box_iou,
    rotated_nms,
)
from foveal._errors import (
    DamageWarning,
    DecodeError,
    DeviceError,
    Error,
    FileAccessError,
    FileNotFound,
    InvalidArgument,
    OutOfMemory,
    TruncatedWarning,
    UnsupportedType,
)
from foveal._images import ImageInfo, decode_image, encode_jpeg, probe_image
from foveal._infer import infer
from foveal._install import enabled, install, uninstall
from foveal._jpeg import JpegInfo, decode_jpeg, probe_jpeg
from foveal._layout import (
    CopyPlan,
    SliceArguments,
    contiguous,
    match_strided_slice,
    plan_copy,
    strided_slice,
)
from foveal._loading import Batch, load_batch
from foveal._resize import resize
from foveal._runtime import build_info, get_num_threads, set_num_threads
from foveal._sampling import affine_grid, grid_sample, warp_affine, warp_flow, warp_perspective
from foveal._spec import Spec
from foveal._takeover.counts import MismatchWarning, reset_stats, stats
from foveal._takeover.ledger import OperatorStats

__all__ = [
    "Batch",
    "CopyPlan",
    "DamageWarning",
    "DecodeError",
    "DeviceError",
    "Error",
    "FileAccessError",
    "FileNotFound",
    "ImageInfo",
    "InvalidArgument",
    "JpegInfo",
    "MismatchWarning",
    "OperatorStats",
    "OutOfMemory",
    "SliceArguments",
    "Spec",
    "TruncatedWarning",
    "UnsupportedType",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "affine_grid",
    "autocontrast",
    "batched_nms",
    "build_info",
    "contiguous",
    "decode_detections",
    "decode_image",
    "decode_jpeg",
    "deform_conv2d",
    "deformable_attention",
    "enabled",
    "encode_jpeg",
    "equalize",
    "gaussian_blur",
    "get_num_threads",
    "grid_sample",
    "infer",
    "install",
    "invert",
    "load_batch",
    "match_strided_slice",
    "nms",
    "nms_padded",
    "normalize",
    "onnx_nms",
    "pillow_transform",
    "plan_copy",
    "posterize",
    "probe_image",
    "probe_jpeg",
    "reset_stats",
    "resize",
    "roi_align",
    "roi_pool",
    "rotated_box_iou",
    "rotated_nms",
    "set_num_threads",
    "solarize",
    "stats",
    "strided_slice",
    "to_grayscale",
    "uninstall",
    "warp_affine",
    "warp_flow",
    "warp_perspective",
]

__version__: str = _core.VERSION

"""From files to a normalised batch."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

from foveal import _core
from foveal._arrays import Array, Layout
from foveal._errors import Error
from foveal._jpeg import MAX_PIXELS, Color
from foveal._numpy import np
from foveal._pillow import PassOrder
from foveal._resize import ResizeMode


@dataclass(frozen=True, eq=False)
class Batch:
    """What `load_batch` returns."""

    __module__ = "foveal"

    images: Array
    """[N, C, H, W] or [N, H, W, C]."""
    transforms: Array
    """float64 [N, 2, 3], from (x, y) in `images` to the oriented source, with pixel edges at
    integers. It is always in host memory."""
    errors: dict[int, Error]
    """With `on_error="record"`, the exception of each source that failed, by its index."""


def load_batch(
    sources: Iterable[Any],
    size: int | Sequence[int],
    *,
    crops: Array | None = None,
    resize_shorter: int | None = None,
    letterbox: bool = False,
    fill: int | Sequence[int] = 114,
    flips: Array | None = None,
    color: Color = "rgb",
    interpolation: ResizeMode | int | Enum = "bilinear",
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    dtype: Any = "float32",
    output_layout: Layout = "channels_first",
    apply_orientation: bool = True,
    allow_truncated: bool = False,
    max_pixels: int = MAX_PIXELS,
    fast: bool = False,
    on_error: Literal["raise", "record"] = "raise",
    out: Array | None = None,
    pass_order: PassOrder | None = None,
    scaling: Literal["divide", "multiply"] = "divide",
    strict: bool = False,
) -> Batch:
    """Decode, crop, resize, flip and normalise images into one array of `size`, (height, width).

    A source is a path, a bytes-like object, a binary file, a 1-D uint8 array, a Pillow image or a
    uint8 frame [H, W, C]. Formats other than JPEG and PNG need Pillow. `color="unchanged"` is for
    masks: it keeps a palette's indices and any alpha, and the sources must agree in their channels.

    At most one geometry is given, and with none each image is stretched. `crops` is [N, 4]: top,
    left, height, width. `resize_shorter` is torchvision's Resize and then its CenterCrop.
    `letterbox` keeps the aspect and pads with `fill`. `flips` mirrors the results that it marks.

    `dtype` is uint8, float16, bfloat16 or float32. Floats are `(pixel / 255 - mean) / std`, and
    equal Pillow followed by torchvision's ToTensor and Normalize bit for bit. `scaling="multiply"`
    gives v2.ToDtype's values instead, and `fast=True` gives up exactness for speed.

    With `on_error="record"` a source that fails gets zeros, a NaN transform and an entry in
    `Batch.errors`. `pass_order` is `resize`'s, and `allow_truncated` and `max_pixels` are
    `decode_image`'s. `strict` refuses a JPEG or a PNG even for flaws that cost no pixel.
    """
    return Batch(
        *_core.load_batch(
            sources, size, crops, resize_shorter, letterbox, fill, flips, color, interpolation,
            mean, std, dtype, output_layout, apply_orientation, allow_truncated, max_pixels, fast,
            on_error, pass_order, scaling, strict, out,
        )
    )  # fmt: skip


# The binding calls `dtype_name` and `empty_of` for a dtype that is not a string.


def _is_torch_dtype(dtype: object) -> bool:
    return "torch" in sys.modules and isinstance(dtype, sys.modules["torch"].dtype)


def dtype_name(dtype: Any) -> str:
    if _is_torch_dtype(dtype):
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype))
    except (TypeError, ValueError):
        return ""


def empty_of(dtype: Any) -> Array:
    """An array of the library that the dtype belongs to."""
    if _is_torch_dtype(dtype):
        return sys.modules["torch"].empty(0, device="cpu")
    return np.empty(0)


_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


def filter_name(constant: object) -> object:
    """The name for one of Pillow's or torchvision's constants. Anything else stays as it is."""
    value = constant.value if isinstance(constant, Enum) else constant
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return _PILLOW_FILTERS.get(int(value), constant)
    # On a Pillow image, torchvision's two nearest modes are one.
    return value.removesuffix("-exact") if isinstance(value, str) else constant

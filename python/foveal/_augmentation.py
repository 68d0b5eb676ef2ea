"""Augmentations.

The adjustments take a 4-D batch of uint8 with 1 or 3 channels. They give the pixels that
torchvision's function of the same name gives for a Pillow image. A parameter is one value, or one
for each image.
"""

from collections.abc import Sequence
from typing import Any

from foveal import _core
from foveal._arrays import Array, Layout, Numbers
from foveal._sampling import Mode
from foveal._torch_route import needs_torch, through_torch

# The functions that `_core.adjust` serves, and what each calls its parameter.
ADJUSTMENTS: dict[str, tuple[str, ...]] = {
    "adjust_brightness": ("factor",),
    "adjust_contrast": ("factor",),
    "adjust_saturation": ("factor",),
    "adjust_sharpness": ("factor",),
    "adjust_hue": ("factor",),
    "posterize": ("bits",),
    "solarize": ("threshold",),
    "to_grayscale": (),
    "autocontrast": (),
    "equalize": (),
    "invert": (),
}


def adjust_brightness(
    input: Array,
    factor: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Scale the samples: 0 is black and 1 changes nothing."""
    return _adjust("adjust_brightness", input, layout, output_layout, out, factor)


def adjust_contrast(
    input: Array,
    factor: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Scale the distance from the image's mean grey: 0 is flat and 1 changes nothing."""
    return _adjust("adjust_contrast", input, layout, output_layout, out, factor)


def adjust_saturation(
    input: Array,
    factor: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Scale the distance from each pixel's grey: 0 is grey and 1 changes nothing."""
    return _adjust("adjust_saturation", input, layout, output_layout, out, factor)


def adjust_sharpness(
    input: Array,
    factor: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Scale the distance from a smoothed image: 0 is smooth and 1 changes nothing."""
    return _adjust("adjust_sharpness", input, layout, output_layout, out, factor)


def adjust_hue(
    input: Array,
    factor: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Turn the hue by `factor` of a full turn, from -0.5 to 0.5."""
    return _adjust("adjust_hue", input, layout, output_layout, out, factor)


def posterize(
    input: Array,
    bits: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Keep the highest `bits` of each sample, from 0 to 8."""
    return _adjust("posterize", input, layout, output_layout, out, bits)


def solarize(
    input: Array,
    threshold: Numbers,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Invert the samples from `threshold` up."""
    return _adjust("solarize", input, layout, output_layout, out, threshold)


def to_grayscale(
    input: Array,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return one channel of ITU-R BT.601 grey."""
    return _adjust("to_grayscale", input, layout, output_layout, out)


def autocontrast(
    input: Array,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Stretch each channel of each image to span 0 to 255."""
    return _adjust("autocontrast", input, layout, output_layout, out)


def equalize(
    input: Array,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Flatten the histogram of each channel of each image."""
    return _adjust("equalize", input, layout, output_layout, out)


def invert(
    input: Array,
    *,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return 255 less each sample."""
    return _adjust("invert", input, layout, output_layout, out)


def _adjust(
    name: str,
    input: Array,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
    *parameter: Numbers,
) -> Array:
    if out is None and needs_torch(input):
        return through_torch(name, input, *parameter, layout, output_layout)
    return _core.adjust(
        input, name, parameter[0] if parameter else None, layout, output_layout, out
    )


def normalize(
    input: Array,
    mean: Numbers,
    std: Numbers,
    *,
    dtype: Any = "float32",
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Return `(input - mean) / std` as `dtype`, for a 4-D or 5-D batch of floats or uint8.

    uint8 is divided by 255 first. `mean` and `std` are one value, or one for each channel. The bits
    are those of torchvision's `to_tensor` and `normalize`. Gradients reach a torch `input`.
    """
    if out is None and (needs_torch(input, mean) or needs_torch(input, std)):
        return through_torch("normalize", input, mean, std, dtype, layout, output_layout)
    return _core.normalize(input, mean, std, dtype, layout, output_layout, out)


def gaussian_blur(
    input: Array,
    sigma: Numbers,
    *,
    kernel_size: int | Sequence[int] | None = None,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Blur a batch with any number of channels.

    Without `kernel_size` this is Pillow's `GaussianBlur(sigma)`, bit for bit, on 4-D uint8. With
    it, it is torchvision's sampled kernel with reflection, on uint8 or floats in 4-D or 5-D, and
    gradients reach a torch `input`.

    `kernel_size` is odd: one size, or ([depth,] height, width). `sigma` is one value or one for
    each image, and an image's may be a row with a value for each of those axes.
    """
    if out is None and needs_torch(input, sigma):
        return through_torch("gaussian_blur", input, sigma, kernel_size, layout, output_layout)
    return _core.gaussian_blur(input, sigma, kernel_size, layout, output_layout, out)


def pillow_transform(
    input: Array,
    coefficients: Numbers,
    size: Sequence[int] | None = None,
    mode: Mode = "bilinear",
    *,
    fill: Numbers | None = None,
    layout: Layout = "channels_first",
    output_layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Warp a 4-D batch of uint8 as Pillow's `Image.transform` does, bit for bit.

    `coefficients` are Pillow's 6 for an affine map or 8 for a perspective, or such a row for each
    image. They map the result to the input, with the first pixel's centre at (0.5, 0.5). `size` is
    the result's (height, width), by default the input's. `fill` is the level outside the input, or
    one for each channel, and by default 0.
    """
    arguments = (input, coefficients, size, mode, fill, layout, output_layout)
    if out is None and needs_torch(input):
        return through_torch("pillow_transform", *arguments)
    return _core.pillow_transform(*arguments, out)

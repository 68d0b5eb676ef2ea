"""Images on which an augmentation's rounding and edges show, and Pillow's results for them."""

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

# Every size at which a kernel changes course: its own width, a vector, a run, a strip.
SIZES = [(h, w) for h in range(1, 7) for w in range(1, 7)]
SIZES += [(1, 70), (70, 1), (7, 8), (9, 11), (13, 16), (8, 33), (19, 64), (35, 97), (61, 130)]


def pictures(rng, channels, sizes=SIZES):
    """[H, W, C] arrays: noise, flat, saturated, narrow in range, and flat in patches."""
    for index, size in enumerate(sizes):
        shape = (*size, channels)
        patches = rng.integers(0, 256, shape)[np.ix_(*(np.arange(n) // 5 for n in size))]
        kinds = [
            rng.integers(0, 256, shape),
            np.full(shape, rng.choice([0, 1, 128, 255], channels)),
            rng.integers(0, 2, shape) * 255,
            rng.integers(90, 130, shape),
            patches,
        ]
        for pixels in kinds if min(size) > 6 else [kinds[0], kinds[1 + index % 4]]:
            yield pixels.astype(np.uint8)


def every_color():
    """[4096, 4096, 3]."""
    words = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)
    return np.ascontiguousarray(words[..., :3])


def to_image(pixels, mode=None):
    height, width, channels = pixels.shape
    mode = mode or {1: "L", 3: "RGB", 4: "CMYK"}[channels]
    return Image.frombytes(mode, (width, height), pixels.tobytes())


def to_array(image):
    return np.atleast_3d(np.asarray(image))


def shift_hue(image, factor):
    if image.mode == "L":
        return image
    hue, *others = image.convert("HSV").split()
    shifted = hue.point(lambda level: (level + int(factor * 255)) % 256)
    return Image.merge("HSV", (shifted, *others)).convert("RGB")


def _enhance(kind):
    return lambda image, factor: kind(image).enhance(factor)


FACTORS = [0, 1, 0.1, 0.5, 0.77, 1.3, 1.9, 1e-9, 1 - 1e-8, -0.6, 3, 300, 1e30]
# What torchvision calls for each, and the parameters to try.
ADJUSTMENTS = {
    "adjust_brightness": (_enhance(ImageEnhance.Brightness), FACTORS),
    "adjust_contrast": (_enhance(ImageEnhance.Contrast), FACTORS),
    "adjust_saturation": (_enhance(ImageEnhance.Color), FACTORS),
    "adjust_sharpness": (_enhance(ImageEnhance.Sharpness), FACTORS),
    "adjust_hue": (shift_hue, [0, 0.5, -0.5, 0.003, -0.004, 0.1, -0.27]),
    "posterize": (ImageOps.posterize, range(1, 9)),
    "solarize": (ImageOps.solarize, [0, 1, 127.5, 128, 255, 255.5, 256, -3, 1e9]),
    "to_grayscale": (ImageOps.grayscale, None),
    "autocontrast": (ImageOps.autocontrast, None),
    "equalize": (ImageOps.equalize, None),
    "invert": (ImageOps.invert, None),
}


def maps(rng, height, width):
    """Coefficients for `Image.transform`."""
    angle, shear, shift = rng.uniform(-3.2, 3.2), rng.uniform(-1, 1), rng.uniform(-0.5, 0.5)
    cos, sin = np.cos(angle), np.sin(angle)
    x, y = width / 2, height / 2
    turn = (cos, sin, x - cos * x - sin * y, -sin, cos, y + sin * x - cos * y)
    return [
        turn,
        (1, shear, 0, 0, 1, 0),
        (1, 0, 0, shear, 1, 0),
        (1, 0, shift * width, 0, 1, 0),
        (1, 0, 0, 0, 1, shift * height),
        (1, 0, round(shift * width), 0, 1, -1),
        (0, 1, 0, -1, 0, height),
        (1, 0.2, 0.5, 0, 1, 0),
        (1, 1e-11, -2e-11, 1e-11, 1, 0.5 - 2e-11),
        (2, 0, 0.5, 0, 0.5, 0),
        (1 / 3, 0, -0.1, 0, 0.1, 0.2),
        (1e-12, 1e-12, x, 0, -1e-300, 0),
        (0.3, 9e3, -4.5e3, 1e-3, 0.7, 0),
        (1e200, 0, 0, 0, 1, 0),
        (*turn, 0, 0),
        (*turn, rng.uniform(-0.4, 0.9) / width, rng.uniform(-0.4, 0.9) / height),
    ]

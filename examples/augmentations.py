"""Draws each augmentation of a photo: python augmentations.py PHOTO.jpg SHEET.jpg

It needs Pillow, for the labels.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from PIL import Image, ImageDraw

import foveal

SIDE, COLUMNS, CAPTION = 150, 5, 20
COS, SIN = math.cos(0.4), math.sin(0.4)
TURN = (COS, SIN, SIDE / 2 * (1 - COS - SIN), -SIN, COS, SIDE / 2 * (1 + SIN - COS))
TILT = (1.5, 0.3, -30, 0, 1.7, -10, 0, 0.004)

AUGMENTATIONS: dict[str, Callable[..., Any]] = {
    "input": lambda batch, layout: batch,
    "adjust_brightness 1.6": partial(foveal.adjust_brightness, factor=1.6),
    "adjust_contrast 0.5": partial(foveal.adjust_contrast, factor=0.5),
    "adjust_saturation 2": partial(foveal.adjust_saturation, factor=2),
    "adjust_hue 0.25": partial(foveal.adjust_hue, factor=0.25),
    "adjust_sharpness 5": partial(foveal.adjust_sharpness, factor=5),
    "gaussian_blur 2": partial(foveal.gaussian_blur, sigma=2),
    "to_grayscale": foveal.to_grayscale,
    "autocontrast": foveal.autocontrast,
    "equalize": foveal.equalize,
    "invert": foveal.invert,
    "posterize 2": partial(foveal.posterize, bits=2),
    "solarize 128": partial(foveal.solarize, threshold=128),
    "pillow_transform, affine": partial(foveal.pillow_transform, coefficients=TURN, fill=128),
    "the same, perspective": partial(foveal.pillow_transform, coefficients=TILT, fill=128),
}


def draw(photo: str, path: str) -> None:
    pixels = foveal.decode_image(photo)
    side = min(pixels.shape[:2])
    batch = foveal.resize(pixels[None, :side, :side], (SIDE, SIDE), layout="channels_last")
    rows = math.ceil(len(AUGMENTATIONS) / COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * (SIDE + 4), rows * (SIDE + CAPTION)), "white")
    for index, (label, augment) in enumerate(AUGMENTATIONS.items()):
        left, top = index % COLUMNS * (SIDE + 4) + 2, index // COLUMNS * (SIDE + CAPTION)
        sheet.paste(Image.fromarray(augment(batch, layout="channels_last").squeeze()), (left, top))
        ImageDraw.Draw(sheet).text((left, top + SIDE + 2), label, "black", font_size=12)
    sheet.save(path, quality=80, optimize=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    draw(*sys.argv[1:])

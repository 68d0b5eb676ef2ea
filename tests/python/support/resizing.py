"""Pillow and torchvision's way to what resize and load_batch compute."""

import io

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")

FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
    "box": Image.Resampling.BOX,
    "hamming": Image.Resampling.HAMMING,
}


def pillow_resize(pixels, size, mode):
    """[H, W, C] with any number of channels, each resized by itself."""
    planes = [Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(pixels, 2, 0)]
    return np.dstack([plane.resize(size[::-1], FILTERS[mode]) for plane in planes])


def picture(rng, height, width):
    """Smooth colours with some noise."""
    coarse = Image.fromarray(rng.integers(0, 256, (6, 6, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), FILTERS["bicubic"]))
    return np.clip(smooth + rng.normal(0, 12, smooth.shape), 0, 255).astype(np.uint8)


def encoded(pixels, format="JPEG", *, mode="RGB", orientation=1, **options):
    image = Image.fromarray(pixels).convert(mode)
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = io.BytesIO()
    image.save(file, format, exif=exif, **options)
    return file.getvalue()

"""Runs the same calls to Pillow with and without foveal."""

import io
import random
import re
import warnings

from PIL import Image

import foveal

JPEG_ROW = "PIL.JpegImageFile.load"


def noise(mode, size=(61, 43), seed=0):
    count = len(Image.new(mode, size).tobytes())
    return Image.frombytes(mode, size, random.Random(seed).randbytes(count))


def file_of(mode="RGB", size=(61, 43), format="JPEG", **options):
    file = io.BytesIO()
    noise(mode, (9, 7)).resize(size, Image.Resampling.BICUBIC).save(file, format, **options)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file))


def observed(value):
    """All that a program can see of a result."""
    if isinstance(value, list | tuple):
        return [observed(part) for part in value]
    if not isinstance(value, Image.Image):
        return value
    form = type(value), value.mode, value.size, value.format, value.readonly, dict(value.info)
    pixels = value.tobytes("raw", "RGBX" if value.mode == "RGB" else value.mode)
    return *form, value.getpalette(), pixels, list(vars(value))


def outcome(call):
    """What a call returns or raises, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = observed(call())
        except Exception as error:
            result = type(error), re.sub("0x[0-9a-fA-F]+", "", str(error))
    return result, [(warning.category, str(warning.message)) for warning in caught]


def assert_unchanged(call, **options):
    """Returns the outcome. `stats()` is then of the call under foveal."""
    expected = outcome(call)
    foveal.reset_stats()
    with foveal.enabled(**{"thresholds": False, **options}):
        assert outcome(call) == expected
    return expected[0]


def served(row):
    return foveal.stats()[row]["calls"]


def reasons(row):
    return list(foveal.stats()[row]["reasons"])


def is_deferred(image):
    return getattr(image._im, "recipe", None) is not None

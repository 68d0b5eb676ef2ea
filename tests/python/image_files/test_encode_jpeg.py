import numpy as np
import pytest

import foveal
from support.pngs import GRAY, RGB, samples, saved


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"optimize": True}], ids=str)
@pytest.mark.parametrize("color_type", [GRAY, RGB])
def test_the_bytes_are_pillows(color_type, options, subsampling):
    for quality, size in [(0, (9, 17)), (30, (1, 1)), (75, (37, 45)), (100, (120, 130))]:
        pixels = samples(color_type, 8, *size)
        plain = pixels[..., 0] if color_type == GRAY else pixels
        settings = {"quality": quality, "subsampling": subsampling, **options}
        expected = saved(plain, "JPEG", **settings)
        assert foveal.encode_jpeg(pixels, **settings) == expected
        assert foveal.encode_jpeg(plain, **settings) == expected


def test_the_defaults_are_pillows_and_any_strides_are_taken():
    view = samples()[::-1, ::2, ::-1]
    assert foveal.encode_jpeg(view) == saved(view.copy(), "JPEG")


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "message"),
    [
        ((8, 8), "float32", {}, "image must be uint8"),
        ((3, 8, 8), "uint8", {}, "image must have shape"),
        ((8, 8, 4), "uint8", {}, "image must have shape"),
        ((0, 8), "uint8", {}, "image must have 1 to 65500"),
        ((1, 65501), "uint8", {}, "image must have 1 to 65500"),
        ((8, 8), "uint8", {"quality": 101}, "quality must be from 0 to 100"),
        ((8, 8), "uint8", {"subsampling": "4:1:1"}, "subsampling must be '4:4:4'"),
    ],
)
def test_bad_arguments(shape, dtype, options, message):
    with pytest.raises(foveal.Error, match=f"^encode_jpeg: {message}"):
        foveal.encode_jpeg(np.zeros(shape, dtype), **options)

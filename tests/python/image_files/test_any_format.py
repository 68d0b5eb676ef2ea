import io
import warnings
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import foveal
from support.jpegs import oriented, photo, tiff
from support.pngs import GRAY, RGBA, chunk, header, pillow_pixels, png, samples, saved
from support.process import run_python

EXIF = b"Exif\0\0" + tiff(6)
DEEP = samples(GRAY, 16)[..., 0]
FILES = {
    "JPEG": oriented(photo(37, 45), 6),
    "PNG": png(after=chunk(b"eXIf", tiff(6))),
    "WEBP": saved(samples(RGBA), "WEBP", lossless=True, exif=EXIF),
    "BMP": saved(samples(), "BMP"),
    "GIF": saved(samples(), "GIF", transparency=3),
    "TIFF": saved(samples(), "TIFF", tiffinfo={0x0112: 6}),
}


class Trickle(io.RawIOBase):
    """It cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self.file = io.BytesIO(data)

    def readinto(self, buffer):
        return self.file.readinto(memoryview(buffer)[:7])


def as_batch(file, size, **options):
    batch = foveal.load_batch([file], size, dtype="uint8", output_layout="channels_last", **options)
    return batch.images[0]


@pytest.mark.parametrize("color", ["rgb", "gray", "rgba", "unchanged"])
@pytest.mark.parametrize("format", FILES)
def test_pixels_equal_pillows(format, color):
    file = FILES[format]
    result = foveal.decode_image(file, color=color)
    assert_array_equal(result, pillow_pixels(file, color), strict=True)
    assert result.flags.writeable
    assert result.flags.c_contiguous
    part = foveal.decode_image(file, color=color, region=(3, 5, 7, 11))
    assert_array_equal(part, result[3:10, 5:16])
    assert foveal.infer("decode_image", file, color=color).shape == result.shape


@pytest.mark.parametrize("format", FILES)
def test_the_probe_has_the_shape_from_any_source(format, tmp_path):
    file = FILES[format]
    (tmp_path / "file").write_bytes(file)
    info = foveal.probe_image(file)
    assert info.format == format
    shapes = [
        foveal.decode_image(file, color="unchanged", apply_orientation=a).shape for a in (0, 1)
    ]
    assert shapes == [
        (info.height, info.width, info.channels),
        (info.display_height, info.display_width, info.channels),
    ]
    positioned = io.BytesIO(b"abc" + file)
    positioned.seek(3)
    for source in (tmp_path / "file", positioned, Trickle(file), np.frombuffer(file, np.uint8)):
        assert foveal.probe_image(source) == info
    assert positioned.tell() == 3
    for source in (tmp_path / "file", positioned, Trickle(file)):
        assert_array_equal(foveal.decode_image(source), pillow_pixels(file))


@pytest.mark.parametrize("format", ["PNG", "BMP"])
def test_a_torch_source_gives_a_torch_image(format):
    import torch

    result = foveal.decode_image(torch.frombuffer(bytearray(FILES[format]), dtype=torch.uint8))
    assert torch.equal(result, torch.tensor(pillow_pixels(FILES[format])))


@pytest.mark.parametrize("function", [foveal.probe_image, foveal.decode_image])
@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "is empty"),
        (b"<html>404</html>", "has the format HTML, and Pillow cannot identify it"),
        (b"404", "is not a JPEG or a PNG, and Pillow cannot identify it"),
        (b"\xff\xd8\xff", "is truncated"),
        (b"\x89PNG\r", "is truncated"),
    ],
)
def test_what_is_no_image_is_named(function, file, message):
    for source in (file, io.BytesIO(file)):
        with pytest.raises(foveal.DecodeError, match=f"^{function.__name__}: source {message}"):
            function(source)


def test_a_bad_call_on_another_format():
    with pytest.raises(foveal.InvalidArgument, match="region must lie inside"):
        foveal.decode_image(FILES["BMP"], region=(30, 0, 8, 8))
    with pytest.raises(foveal.DecodeError, match=r"BMP, and Pillow cannot decode it: .*truncated"):
        foveal.decode_image(FILES["BMP"][:-100])
    with pytest.raises(foveal.DecodeError, match="is a PNG file, not a JPEG"):
        foveal.decode_jpeg(FILES["PNG"])


def test_only_other_formats_need_pillow(tmp_path):
    for format in ("PNG", "BMP"):
        (tmp_path / format).write_bytes(FILES[format])
    code = """
        import sys
        sys.modules["PIL"] = None
        import foveal
        print(foveal.decode_image("PNG").shape)
        foveal.decode_image("BMP")
    """
    process = run_python(code, cwd=tmp_path, check=False)
    assert process.stdout == "(45, 37, 3)\n"
    assert "BMP, and other formats need Pillow" in process.stderr


@pytest.mark.parametrize(
    "file",
    [
        saved(DEEP, "PNG"),
        saved(DEEP, "TIFF"),
        saved(Image.frombytes("I;16B", (45, 37), DEEP.astype(">u2").tobytes()), "TIFF"),
        b"P5 45 37 65535\n" + DEEP.astype(">u2").tobytes(),
    ],
    ids=["PNG", "TIFF", "big-endian TIFF", "Netpbm"],
)
def test_grey_of_16_bits_is_scaled_or_kept(file):
    assert foveal.probe_image(file).bit_depth == 16
    assert_array_equal(foveal.decode_image(file, color="unchanged")[..., 0], DEEP, strict=True)
    scaled = np.dstack([DEEP >> 8] * 3).astype(np.uint8)
    assert_array_equal(foveal.decode_image(file), scaled, strict=True)
    assert_array_equal(as_batch(file, (37, 45)), scaled)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_samples_with_no_natural_scale_are_refused_by_name(dtype):
    file = saved(DEEP.astype(dtype), "TIFF")
    result = foveal.decode_image(file, color="unchanged")
    assert_array_equal(result[..., 0], DEEP.astype(dtype), strict=True)
    with pytest.raises(foveal.DecodeError, match=r"mode [IF] have no natural scale"):
        as_batch(file, 8)


def test_unreadable_exif_of_another_format_leaves_the_pixels_unturned():
    file = saved(samples(), "WEBP", lossless=True, exif=b"Exif\0\0not EXIF at all")
    assert_array_equal(as_batch(file, (37, 45)), samples())


def test_our_limit_is_the_one_that_counts_for_a_png():
    side = 13_500  # 182 megapixels, twice Pillow's limit and more.
    stream = zlib.compress(bytes(side * (1 + -(-side // 8))), 1)
    file = header(side, side, GRAY, 1) + chunk(b"IDAT", stream) + chunk(b"IEND")
    assert not as_batch(file, 4, crops=[(side - 4, side - 4, 4, 4)], max_pixels=2**31).any()


@pytest.mark.parametrize("format", ["TIFF", "GIF", "BMP", "WEBP"])
def test_our_limit_is_the_one_that_counts_for_other_formats(format, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert as_batch(FILES[format], 8).any()
    with pytest.raises(foveal.DecodeError, match="max_pixels=1664"):
        as_batch(FILES[format], 8, max_pixels=37 * 45 - 1)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(FILES[format]))


def test_pillows_lack_of_memory_is_no_fault_of_the_file(monkeypatch):
    def starve(*_):
        raise MemoryError

    monkeypatch.setattr(Image.Image, "convert", starve)
    with pytest.raises(foveal.OutOfMemory):
        as_batch(FILES["BMP"], 8, on_error="record")

import io
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import foveal
from support.jpegs import tiff
from support.pngs import (
    CHANNELS,
    GRAY,
    KINDS,
    PALETTE,
    RGB,
    chunk,
    pillow_pixels,
    png,
    samples,
    saved,
    transparency,
)

COLORS = ["rgb", "gray", "rgba", "unchanged"]


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color_type", "depth"), KINDS)
def test_every_filter_gives_the_stored_samples_back(color_type, depth, interlaced, simd_target):
    scale = 255 // (2**depth - 1) if color_type == GRAY and depth < 8 else 1
    for size in [(1, 1), (2, 3), (16, 5), (37, 45)]:
        pixels = samples(color_type, depth, *size)
        for filters in [*([n] for n in range(5)), [0, 2], [1, 2, 0], [4, 1, 3, 0, 2, 4, 3]]:
            file = png(pixels, color_type, depth, interlaced, filters=filters)
            result = foveal.decode_image(file, color="unchanged")
            assert_array_equal(result, pixels * scale, strict=True)


def test_paeth_breaks_its_ties_in_order(simd_target):
    levels = np.array([0, 1, 2, 3, 4, 6, 85, 127, 128, 170, 253, 254, 255], np.uint8)
    pixels = np.random.default_rng(0).choice(levels, (200, 200, 1))
    assert_array_equal(foveal.decode_image(png(pixels, GRAY, filters=[4]), color="gray"), pixels)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color_type", "depth"), KINDS)
def test_pixels_equal_pillows(color_type, depth, interlaced):
    pixels = samples(color_type, depth)
    file = png(pixels, color_type, depth, interlaced)
    # Pillow clips grey of 16 bits, and takes the high byte of any other such sample.
    reference = png(pixels >> 8, color_type) if depth == 16 else file
    for color in COLORS[: 3 if depth == 16 else 4]:
        result = foveal.decode_image(file, color=color)
        assert_array_equal(result, pillow_pixels(reference, color), strict=True)
    assert foveal.probe_image(file) == (
        "PNG",
        37,
        45,
        CHANNELS[color_type],
        depth,
        1,
        37,
        45,
        color_type == PALETTE,
    )


@pytest.mark.parametrize(("color_type", "depth"), [kind for kind in KINDS if kind[0] <= PALETTE])
def test_transparency_is_applied_only_for_rgba(color_type, depth):
    pixels = samples(color_type, depth)
    plain = png(pixels, color_type, depth)
    file = png(pixels, color_type, depth, before=transparency(pixels, color_type))
    expected = foveal.decode_image(plain, color="rgba")
    if color_type == PALETTE:
        expected[..., 3:] = np.select([pixels == 0, pixels == 1], [128, 0], 255)
    else:
        expected[(pixels == pixels[0, 0]).all(axis=2), 3] = 0
    assert_array_equal(foveal.decode_image(file, color="rgba"), expected)
    for color in ("rgb", "gray", "unchanged"):
        assert_array_equal(*(foveal.decode_image(f, color=color) for f in (file, plain)))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color_type", "depth"), KINDS)
def test_a_region_is_a_crop_in_any_orientation(rng, color_type, depth, interlaced):
    for orientation in range(1, 9):
        file = png(None, color_type, depth, interlaced, before=chunk(b"eXIf", tiff(orientation)))
        color = COLORS[orientation % 4]
        whole = foveal.decode_image(file, color=color)
        top, left = rng.integers(whole.shape[:2])
        height, width = rng.integers(1, np.subtract(whole.shape[:2], (top, left)) + 1)
        part = foveal.decode_image(file, color=color, region=(top, left, height, width))
        assert_array_equal(part, whole[top : top + height, left : left + width])
        spec = foveal.infer("decode_image", file, color=color)
        assert (spec.shape, spec.dtype) == (whole.shape, whole.dtype.name)


def hexadecimal(data):
    return f"\nexif\n{len(data) + 6}\n{(b'Exif' + bytes(2) + data).hex()}\n".encode()


XMP = b'XML:com.adobe.xmp\0\0\0\0\0<rdf:Description tiff:Orientation="8"/>'
PROFILE = b"Raw profile type exif\0"


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    ("chunks", "orientation"),
    [
        *((chunk(b"eXIf", tiff(n, "<>"[n % 2])), n) for n in range(1, 9)),
        (chunk(b"tEXt", PROFILE + hexadecimal(tiff(5))), 5),
        (chunk(b"zTXt", PROFILE + b"\0" + zlib.compress(hexadecimal(tiff(3)))), 3),
        (chunk(b"iTXt", XMP), 8),
        (chunk(b"iTXt", XMP) + chunk(b"eXIf", tiff(6)), 6),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_the_orientation_is_found_where_pillow_finds_it(chunks, orientation, place):
    file = png(**{place: chunks})
    assert foveal.probe_image(file).orientation == orientation
    assert_array_equal(foveal.decode_image(file), pillow_pixels(file))
    assert_array_equal(foveal.decode_image(file, apply_orientation=False), samples())


@pytest.mark.parametrize("exif", [b"", b"not EXIF at all", tiff(6)[:20], tiff(9)])
def test_unreadable_exif_leaves_the_pixels_unturned(exif):
    file = png(before=chunk(b"eXIf", exif))
    assert_array_equal(foveal.decode_image(file), samples())
    batch = foveal.load_batch([file], (37, 45), dtype="uint8", output_layout="channels_last")
    assert_array_equal(batch.images[0], samples())


@pytest.mark.parametrize("default_image", [False, True])
def test_an_animation_gives_its_first_frame(default_image):
    others = [Image.fromarray(255 - samples())] * 2
    file = saved(samples(), save_all=True, append_images=others, default_image=default_image)
    assert Image.open(io.BytesIO(file)).is_animated
    assert_array_equal(foveal.decode_image(file), samples())


def test_compressed_chunks_that_are_not_needed_are_not_inflated():
    bomb = zlib.compress(bytes(2**22))
    chunks = [(b"zTXt", b"note\0\0" + bomb), (b"iCCP", b"p\0\0broken"), (b"iTXt", b"a\0\1\0\0\0?")]
    file = png(before=b"".join(chunk(*parts) for parts in chunks))
    assert_array_equal(foveal.decode_image(file), samples())


def test_an_index_beyond_the_palette_is_black_and_stays_in_a_mask():
    indices = samples(GRAY)
    file = png(indices, GRAY, before=chunk(b"PLTE", b"\1\2\3"))
    file = file[:8] + chunk(b"IHDR", file[16:25] + bytes([PALETTE, 0, 0, 0])) + file[33:]
    assert_array_equal(foveal.decode_image(file), np.where(indices == 0, [1, 2, 3], 0))
    assert_array_equal(foveal.decode_image(file, color="unchanged"), indices)


def test_sides_beyond_a_jpegs():
    for size in [(1, 70_000), (70_000, 1)]:
        pixels = samples(RGB, 8, *size)
        assert_array_equal(foveal.decode_image(png(pixels)), pixels)

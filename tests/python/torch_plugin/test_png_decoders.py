"""The hooks on torchvision's and TorchCodec's PNG decoders."""

import importlib.util
import itertools
import zlib

import pytest
import torch
import torchvision.io

import foveal.torch
from support import pngs
from support.jpegs import tiff
from support.plugin import assert_same_outcome, assert_unchanged, reasons, served
from support.pngs import GRAY, GRAY_ALPHA, PALETTE, RGB, RGBA, chunk, png

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

MODES = ["UNCHANGED", "GRAY", "GRAY_ALPHA", "RGB", "RGB_ALPHA"]
TORCHCODEC = "torchcodec_ns::decode_png"


@pytest.fixture(params=["image::decode_png", "image::decode_image", TORCHCODEC])
def row(request):
    if request.param == TORCHCODEC and importlib.util.find_spec("torchcodec") is None:
        pytest.skip("TorchCodec is not installed")
    return request.param


def decoder(row, file, mode="RGB", dtype="auto"):
    data = torch.frombuffer(bytearray(file), dtype=torch.uint8)
    if row == TORCHCODEC:
        from torchcodec.decoders import decode_png

        return lambda: decode_png(data, mode=mode, output_dtype=dtype)
    decode = getattr(torchvision.io, row.removeprefix("image::"))
    return lambda: decode(data, torchvision.io.ImageReadMode[mode], apply_exif_orientation=True)


def test_whatever_is_served_has_the_librarys_pixels_and_strides(row):
    seen = set()
    with foveal.torch.enabled(thresholds=False, verify=True):
        for (color_type, depth), is_clear in itertools.product(pngs.KINDS, (False, True)):
            pixels = pngs.samples(color_type, depth)
            before = pngs.transparency(pixels, color_type) if is_clear else b""
            before = chunk(b"gAMA", (45455).to_bytes(4, "big")) * (color_type != PALETTE) + before
            file = png(pixels, color_type, depth, interlaced=depth == 2, before=before)
            for mode in MODES:
                count = served(row)
                decoder(row, file, mode)()
                if served(row) > count:
                    seen.add((color_type, depth, is_clear, mode))
    assert foveal.torch.stats()[row]["verified"] == len(seen)
    assert foveal.torch.stats()[row]["mismatches"] == 0
    for color_type in (GRAY, GRAY_ALPHA, RGB, RGBA, PALETTE):
        assert {(color_type, 8, False, "UNCHANGED"), (color_type, 8, False, "RGB")} <= seen
    assert {(GRAY, 16, False, "GRAY"), (PALETTE, 4, True, "RGB_ALPHA")} <= seen


@pytest.mark.parametrize("row", [TORCHCODEC], indirect=True)
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
def test_torchcodec_scales_to_another_dtype_itself(row, depth, dtype):
    assert_unchanged(decoder(row, png(depth=depth), dtype=dtype))
    assert served(row) == (depth == 8 * dtype.itemsize)


def test_exif_is_served_only_if_it_is_upright(row):
    text = b"\nexif\n26\n" + tiff(6).hex().encode()
    for place, (metadata, is_upright) in itertools.product(
        ("before", "after"),
        [
            (chunk(b"eXIf", tiff(1)), True),
            (chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0tiff:Orientation="6"'), True),
            (chunk(b"eXIf", tiff(6)), False),
            (chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(text)), False),
        ],
    ):
        assert_unchanged(decoder(row, png(**{place: metadata})))
        assert served(row) == is_upright


def test_flawed_files_go_to_the_original(row):
    sound = png()
    # Some builds of torchvision crash wherever libpng fails.
    failures = [sound[:20], sound[:-200], sound[:99] + b"?" + sound[100:]]
    for file in [sound[:-12], *(failures if row == TORCHCODEC else [])]:
        assert_same_outcome(decoder(row, file))
        assert reasons(row) == {"a file that foveal would refuse or repair": 1}


@pytest.mark.parametrize("row", [TORCHCODEC], indirect=True)
def test_libpngs_limits_hold(row):
    rows = zlib.compress(bytes(125_002))
    wide = pngs.header(1, 1_000_001, GRAY, 1) + chunk(b"IDAT", rows) + chunk(b"IEND")
    assert_unchanged(decoder(row, wide), raises=True)
    assert reasons(row) == {"beyond libpng's limits": 1}


def test_only_a_small_file_of_few_pixels_is_screened_out(row):
    for side, is_served in [(32, False), (200, True)]:
        flat = pngs.saved(torch.zeros(side, side, dtype=torch.uint8).numpy())
        assert_unchanged(decoder(row, flat), thresholds=True)
        assert served(row) == is_served

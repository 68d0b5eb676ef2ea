import numpy as np
import pytest
import torch

import foveal
from support.jpegs import app1, exif_block
from support.plugin import assert_same_outcome, assert_unchanged, reasons, served
from support.resizing import encoded, picture

decoders = pytest.importorskip("torchcodec.decoders")

DECODE = "torchcodec_ns::decode_jpeg"
DAMAGED = "a file that foveal would refuse or repair"


def small_image(mode="RGB", kind="JPEG", **options):
    return encoded(picture(np.random.default_rng(0), 41, 54), kind, mode=mode, **options)


def as_tensor(data):
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


@pytest.mark.parametrize("stored", ["RGB", "L"])
@pytest.mark.parametrize("mode", ["RGB", "UNCHANGED", "RGB_ALPHA"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
def test_pixels_and_strides(stored, mode, dtype):
    for progressive in (False, True):
        jpeg = small_image(stored, progressive=progressive)
        assert_unchanged(lambda j=jpeg: decoders.decode_image(j, mode=mode, output_dtype=dtype))
        assert served(DECODE) == 1


def test_paths_and_lists(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(small_image())
    with torch.inference_mode():
        assert_unchanged(lambda: decoders.decode_jpeg([path, str(path), as_tensor(small_image())]))
    assert served(DECODE) == 3


@pytest.mark.parametrize(
    "segments",
    [
        *(app1(exif_block(orientation, order)) for orientation in range(10) for order in "<>"),
        *(app1(exif_block(6, order, as_long=True)) for order in "<>"),
        app1(b"http://ns.adobe.com/xap/1.0/\0") + app1(exif_block(6)),
        app1(b"Other\0" + exif_block(6)[6:]),
        app1(b"Exif\0\0") + app1(exif_block(8)),
        app1(b"Exif\0\0" * 2) + app1(exif_block(8)),
        app1(b"Exif\0\0" * 2 + exif_block(5)),
        app1(exif_block(3)) + app1(exif_block(6)),
        app1(exif_block(6)[:36]),
        app1(b""),
    ],
    ids=lambda _: "",
)
def test_exif_is_read_as_torchcodec_reads_it(segments):
    jpeg = small_image()
    assert_unchanged(lambda: decoders.decode_image(jpeg[:2] + segments + jpeg[2:]))
    assert served(DECODE) == 1


@pytest.mark.parametrize(
    ("data", "mode", "reason"),
    [
        (small_image("CMYK"), "RGB", "CMYK, lossless or deep JPEG"),
        (small_image(), "GRAY", "colour to grey"),
        (small_image(kind="PNG"), "RGB", "not a JPEG"),
        (small_image()[:-2], "RGB", DAMAGED),
        (small_image()[:-200] + b"\xff\xd9", "RGB", DAMAGED),
        (small_image()[:30], "RGB", DAMAGED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_goes_to_the_original(data, mode, reason):
    assert_same_outcome(lambda: decoders.decode_jpeg(data, mode=mode))
    assert reasons(DECODE) == {reason: 1}


def test_other_tensors_are_the_originals():
    data = as_tensor(small_image())
    strided = data.repeat_interleave(2)[::2]
    for other in (data[:0], data[None], data.short(), strided, data.to("meta"), data.to_sparse()):
        assert_same_outcome(lambda d=other: decoders.decode_jpeg(d))
        assert served(DECODE) == 0


def test_every_file_of_the_corpus(data):
    paths = [path for path in (data / "jpeg").rglob("*.jp*g") if path.stat().st_size < 300_000]
    total = 0
    for path in paths:
        try:
            info = foveal.probe_jpeg(path)
        except foveal.DecodeError:
            continue
        if info.height * info.width < 2**22:
            assert_same_outcome(lambda p=path: decoders.decode_jpeg(p))
            total += served(DECODE)
    assert total > len(paths) / 4

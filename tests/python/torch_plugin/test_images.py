import io

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.io import ImageReadMode, decode_image, decode_jpeg

import foveal
from support.jpegs import app1, exif_block
from support.plugin import assert_same, assert_same_outcome, assert_unchanged, reasons, served
from support.process import run_python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

DECODE = "image::decode_jpeg"


def encoded(mode="RGB", kind="JPEG", **options):
    pixels = np.random.default_rng(0).integers(256, size=(21, 34, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def as_tensor(data):
    return torch.tensor(np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("decode", [decode_jpeg, decode_image])
@pytest.mark.parametrize(
    ("stored", "mode"), [("RGB", "RGB"), ("RGB", "UNCHANGED"), ("L", "RGB"), ("L", "GRAY")]
)
def test_pixels_and_strides(decode, stored, mode):
    for progressive in (False, True):
        data = as_tensor(encoded(stored, progressive=progressive))
        assert_unchanged(lambda d=data: decode(d, ImageReadMode[mode]))
        assert served(f"image::{decode.__name__}") == 1


@pytest.mark.parametrize(
    "segments",
    [
        *(app1(exif_block(orientation, order)) for orientation in range(10) for order in "<>"),
        app1(exif_block(6, ">", as_long=True)),
        app1(exif_block(6, "<", as_long=True)),
        app1(b"http://ns.adobe.com/xap/1.0/\0") + app1(exif_block(6)),
        b"\xff\xff" + app1(b"Other\0" + exif_block(6)[6:]),
        app1(exif_block(6)[:36]),
        app1(b""),
    ],
    ids=lambda _: "",
)
def test_exif_is_read_as_torchvision_reads_it(segments):
    jpeg = encoded()
    data = as_tensor(jpeg[:2] + segments + jpeg[2:])
    for apply in (False, True):
        assert_unchanged(lambda a=apply: decode_jpeg(data, apply_exif_orientation=a))
        assert served(DECODE) == 1
    data.resize_(len(data) + 1)  # Reading it did not pin its storage.


@pytest.mark.parametrize(
    ("data", "mode", "reason"),
    [
        (encoded("CMYK"), "RGB", "CMYK, lossless or deep JPEG"),
        (encoded(), "GRAY", "colour to grey"),
        (encoded(), "RGB_ALPHA", "mode"),
        (encoded(kind="GIF"), "RGB", "not a JPEG"),
        (encoded()[:-2], "RGB", "a file that foveal would refuse or repair"),
        (encoded()[:-200], "RGB", "a file that foveal would refuse or repair"),
        (encoded()[:-200] + b"\xff\xd9", "RGB", "a file that foveal would refuse or repair"),
        (encoded()[:30], "RGB", "a file that foveal would refuse or repair"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("decode", [decode_jpeg, decode_image])
def test_what_goes_to_the_original(decode, data, mode, reason):
    assert_same_outcome(lambda: decode(as_tensor(data), ImageReadMode[mode]))
    if reason == "not a JPEG" and decode is decode_image:
        reason += " or a PNG"
    assert reasons(f"image::{decode.__name__}") == {reason: 1}


@pytest.mark.parametrize("decode", [decode_jpeg, decode_image])
def test_a_padded_file_is_served_rather_than_decoded_twice(decode):
    data = as_tensor(encoded()[:-2] + bytes(30) + b"\xff\xd9")
    assert_unchanged(lambda: decode(data, apply_exif_orientation=True))
    assert served(f"image::{decode.__name__}") == 1


def test_errors_are_the_originals():
    data = as_tensor(encoded())
    for bad in (data[:0], data[None], data.short(), data.repeat_interleave(2)[::2]):
        assert_same_outcome(lambda d=bad: decode_jpeg(d))
        assert served(DECODE) == 0


def test_every_file_of_the_corpus(data):
    paths = [path for path in (data / "jpeg").rglob("*.jp*g") if path.stat().st_size < 300_000]
    total = 0
    for path in paths:
        file = as_tensor(path.read_bytes() or b"\0")
        try:
            info = foveal.probe_jpeg(file)
        except foveal.DecodeError:
            continue
        if info.height * info.width < 2**22:
            assert_same_outcome(lambda f=file: decode_jpeg(f, apply_exif_orientation=True))
            total += served(DECODE)
    assert total > len(paths) / 4


def test_get_jpeg_image_shape():
    shape_of = torch.ops.torchvision._get_jpeg_image_shape
    jpeg = encoded()
    assert shape_of(as_tensor(jpeg[:2] + app1(exif_block(6)) + jpeg[2:])) == (21, 34, 3)
    assert shape_of(as_tensor(encoded("L"))) == (21, 34, 1)
    with pytest.raises(foveal.DecodeError, match="PNG"):
        shape_of(as_tensor(encoded(kind="PNG")))

    def blank(data):
        return torch.zeros(torch.ops.torchvision._get_jpeg_image_shape(data))

    compiled = torch.compile(blank, backend="eager")
    assert_same(compiled(as_tensor(jpeg)), torch.zeros(21, 34, 3))


def test_a_back_end_may_define_get_jpeg_image_shape_at_any_time():
    run_python("""
        import torch, foveal.torch
        assert hasattr(torch.ops.torchvision, "_get_jpeg_image_shape")
        assert not hasattr(torch.ops.torchvision, "_another_name")
        library = torch.library.Library("torchvision", "FRAGMENT")
        library.define("_get_jpeg_image_shape(Tensor data) -> (int, int, int)")
        library.impl("_get_jpeg_image_shape", lambda data: (1, 2, 3), "CPU")
        assert torch.ops.torchvision._get_jpeg_image_shape(torch.zeros(1)) == (1, 2, 3)
    """)

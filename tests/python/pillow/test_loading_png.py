import io
import zlib

import pytest
from PIL import Image, ImageFile, PngImagePlugin

import foveal
from foveal import _core
from support.jpegs import tiff
from support.pillow import assert_unchanged, observed, opened, reasons, served
from support.pngs import KINDS, chunk, filtered_rows, png, samples, saved, transparency

ROW = "PIL.PngImageFile.load"
FILE = png(
    before=chunk(b"tEXt", b"early\0a"), after=chunk(b"tEXt", b"late\0b") + chunk(b"prVt", b"c")
)
STREAM = zlib.compress(filtered_rows(samples()))


def loaded(file):
    """The image, with what the load has found and where it has left the file."""
    stream = io.BytesIO(file)
    image = Image.open(stream)
    image.load()
    return image, image.text, image.private_chunks, dict(image.getexif()), stream.tell()


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color_type", "depth"), KINDS)
def test_every_kind_of_file(color_type, depth, interlaced):
    pixels = samples(color_type, depth)
    file = png(pixels, color_type, depth, interlaced, before=transparency(pixels, color_type))
    assert_unchanged(lambda: [loaded(file), opened(file).convert("RGBA")])
    assert served(ROW) == 2


@pytest.mark.parametrize("verify", [False, True])
@pytest.mark.parametrize(
    "file",
    [
        FILE,
        png(after=chunk(b"eXIf", tiff(6))),
        png(after=chunk(b"IDAT")),
        FILE + b"more",
        png()[:-12],
        png()[:-14],
        FILE[:-16],
        png()[:1041] + b"????" + png()[1045:],
    ],
    ids=[
        "text",
        "late EXIF",
        "empty chunk",
        "trailer",
        "no end",
        "cut CRC",
        "cut later",
        "wrong CRC",
    ],
)
def test_pillow_still_reads_the_other_chunks(file, verify):
    assert_unchanged(lambda: loaded(file), verify=verify)
    assert served(ROW) == 1


@pytest.mark.parametrize("allow_truncated", [False, True])
@pytest.mark.parametrize(
    "file",
    [
        FILE[:2000],
        FILE[:500] + b"????" + FILE[504:],
        png(stream=STREAM[:-4]),
        png(stream=zlib.compress(bytes(99))),
        png(stream=STREAM + b"\0"),
    ],
    ids=["cut", "changed", "no checksum", "short", "padded"],
)
def test_a_flawed_file_is_pillows(file, allow_truncated, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", allow_truncated)
    assert_unchanged(lambda: loaded(file))
    assert reasons(ROW) == ["a file that foveal would refuse or repair"]


@pytest.mark.parametrize("verify", [False, True])
@pytest.mark.parametrize("default_image", [False, True])
def test_the_frames_of_an_animation(default_image, verify):
    others = [Image.fromarray(samples() // n) for n in (2, 3)]
    file = saved(samples(), save_all=True, append_images=others, default_image=default_image)

    def frames():
        image = opened(file)
        return [(image.seek(frame), observed(image)) for frame in (0, 1, 2, 0, 2)]

    assert_unchanged(frames, verify=verify)
    assert served(ROW) == 2


def test_a_png_inside_another_file():
    file = saved(samples(6, 8, 48, 48), "ICO", sizes=[(48, 48)])
    assert_unchanged(lambda: opened(file).copy())
    assert served(ROW) == 1


def test_the_programs_own_reader_runs(monkeypatch):
    read = PngImagePlugin.PngImageFile.load_read
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load_read", lambda *given: read(*given))
    assert_unchanged(lambda: loaded(FILE))
    assert reasons(ROW) == ["the program has its own PNG decoder"]


def test_comparisons_are_not_logged(caplog):
    def logged():
        caplog.clear()
        opened(FILE).load()
        return list(caplog.messages)

    with caplog.at_level("DEBUG", "PIL.PngImagePlugin"):
        assert assert_unchanged(logged, verify=True)
    assert served(ROW) == 1


def test_one_wrong_pixel_is_caught(monkeypatch):
    decode = _core.decode_png_stream

    def spoilt(stream, layout, core):
        result = decode(stream, layout, core)
        if layout[0] == 45:
            core.putpixel((44, 36), (1, 2, 3))
        return result

    monkeypatch.setattr(_core, "decode_png_stream", spoilt)
    with foveal.enabled(verify=True, thresholds=False), pytest.warns(foveal.MismatchWarning):
        opened(FILE).load()

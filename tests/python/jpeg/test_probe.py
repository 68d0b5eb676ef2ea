import io
import json
import pickle
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

import foveal

Image = pytest.importorskip("PIL.Image")

from support.jpegs import (  # noqa: E402
    EOI,
    SOI,
    exif,
    frame,
    offsets_of,
    photo,
    segment,
    tiff,
    with_deferred_height,
    ycck,
)


class CountingFile(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


class Trickle:
    """A stream that cannot seek, and gives three bytes at a time."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size):
        return self._file.read(min(size, 3))


def test_every_field():
    file = SOI + exif(tiff(6)) + photo(20, 30, progressive=True, subsampling="4:2:2")[2:]
    info = foveal.probe_jpeg(file)
    assert info._asdict() == {
        "height": 20,
        "width": 30,
        "channels": 3,
        "precision": 8,
        "progressive": True,
        "orientation": 6,
        "display_height": 30,
        "display_width": 20,
        "process": "progressive",
        "arithmetic": False,
        "hierarchical": False,
        "color_space": "ycbcr",
        "subsampling": "4:2:2",
    }
    assert pickle.loads(pickle.dumps(info)) == info
    assert isinstance(info, foveal.JpegInfo)


def test_fill_byte_and_nothing_after_the_frame_header():
    info = foveal.probe_jpeg(bytes.fromhex("FFD8 FF FFC0 000B 08 0002 0003 01 011100"))
    assert (info.height, info.width, info.channels) == (2, 3, 1)


@pytest.mark.parametrize(
    ("marker", "process", "arithmetic", "hierarchical"),
    [
        (0xC0, "baseline", False, False),
        (0xC1, "extended", False, False),
        (0xC2, "progressive", False, False),
        (0xC3, "lossless", False, False),
        (0xC5, "extended", False, True),
        (0xC6, "progressive", False, True),
        (0xC7, "lossless", False, True),
        (0xC9, "extended", True, False),
        (0xCA, "progressive", True, False),
        (0xCB, "lossless", True, False),
        (0xCD, "extended", True, True),
        (0xCE, "progressive", True, True),
        (0xCF, "lossless", True, True),
    ],
)
def test_frame_markers(marker, process, arithmetic, hierarchical):
    info = foveal.probe_jpeg(SOI + frame(2, 3, marker=marker))
    assert (info.height, info.width, info.process) == (2, 3, process)
    assert (info.arithmetic, info.hierarchical) == (arithmetic, hierarchical)
    assert info.progressive == (process == "progressive")


def test_a_hierarchy_has_the_size_of_its_last_frame():
    info = foveal.probe_jpeg(SOI + frame(40, 60, marker=0xDE) + frame(10, 15, marker=0xC1))
    assert (info.height, info.width, info.hierarchical) == (40, 60, True)


@pytest.mark.parametrize(
    "before",
    [
        pytest.param(b"\xff\x01\xff\xd0\xff\xd7", id="markers without a length"),
        pytest.param(b"stray\xff\0bytes\xff\x37", id="stray bytes"),
        pytest.param(bytes(10_000) + b"\xff" * 10_000, id="padding"),
        pytest.param(exif(tiff(1) + photo(8, 8)), id="thumbnail"),
        pytest.param(b"".join(segment(m, frame(9, 9)) for m in b"\xc4\xc8\xcc"), id="not frames"),
        pytest.param(b"\xff\xfe\0\0", id="comment of length 0"),
        pytest.param(segment(0xDB, bytes(65)) + EOI + SOI, id="tables first"),
    ],
)
@pytest.mark.parametrize("wrap", [bytes, io.BytesIO, Trickle])
def test_what_may_stand_before_the_frame(before, wrap):
    info = foveal.probe_jpeg(wrap(SOI + before + frame(2, 3)))
    assert (info.height, info.width) == (2, 3)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
@pytest.mark.parametrize("wrap", [bytes, io.BytesIO, Trickle])
def test_height_from_a_dnl_segment(options, wrap):
    assert foveal.probe_jpeg(wrap(with_deferred_height(photo(300, 61, **options)))).height == 300


@pytest.mark.parametrize(
    ("factors", "name"),
    [
        ([(2, 2)], "4:0:0"),
        ([(2, 2)] * 3, "4:4:4"),
        ([(2, 2), (1, 1), (1, 1)], "4:2:0"),
        ([(2, 2), (1, 2), (1, 2)], "4:2:2"),
        ([(1, 2), (1, 1), (1, 1)], "4:4:0"),
        ([(4, 1), (1, 1), (1, 1)], "4:1:1"),
        ([(2, 2), (1, 1), (1, 1), (2, 2)], "4:2:0"),
        ([(3, 1), (1, 1), (1, 1)], "3x1,1x1,1x1"),
        ([(2, 2), (2, 1), (1, 2)], "2x2,2x1,1x2"),
    ],
)
def test_subsampling(factors, name):
    assert foveal.probe_jpeg(SOI + frame(8, 8, factors)).subsampling == name


def test_color_spaces():
    two = SOI + frame(8, 8, [(1, 1)] * 2)
    files = [photo(mode="L"), photo(), photo(keep_rgb=True), photo(mode="CMYK"), ycck(), two]
    spaces = [foveal.probe_jpeg(file).color_space for file in files]
    assert spaces == ["gray", "ycbcr", "rgb", "cmyk", "ycck", "unknown"]


def orientation_with(*segments):
    return foveal.probe_jpeg(SOI + b"".join(segments) + frame(2, 3)).orientation


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [3, 4])
def test_orientations(order, kind):
    assert [orientation_with(exif(tiff(n, order, kind))) for n in range(1, 9)] == [*range(1, 9)]


def test_exif_anywhere_before_the_scan():
    file = photo()
    xmp = segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + bytes(60_000))
    for offset in offsets_of(file, 0xE0, 0xDB, 0xC0, 0xC4, 0xDA):
        moved = file[:offset] + xmp + exif(tiff(8, gap=9000)) + file[offset:]
        assert foveal.probe_jpeg(moved).orientation == 8
        assert foveal.probe_jpeg(io.BytesIO(moved)).orientation == 8


def test_exif_split_over_segments_at_any_byte():
    data = tiff(7, gap=5)
    assert {orientation_with(exif(data[:n]), exif(data[n:])) for n in range(len(data))} == {7}


def test_a_repeated_exif_identifier():
    assert orientation_with(exif(b"Exif\0\0" + tiff(5))) == 5


@pytest.mark.parametrize(
    "data",
    [
        tiff(0),
        tiff(9),
        tiff(6, kind=2),
        tiff(6, count=0),
        tiff(6, count=2**32 - 1),
        b"XX" + tiff(6)[2:],
        tiff(6)[:4] + struct.pack("<I", 2**32 - 1) + tiff(6)[8:],
        tiff(6)[:4] + bytes(4) + tiff(6)[8:],
        tiff(6)[:8] + b"\1\0" + tiff(6)[10:],
        *(tiff(6)[:n] for n in (0, 7, 9, 30)),
    ],
    ids=bytes.hex,
)
def test_unreadable_exif_is_upright(data):
    assert orientation_with(exif(data)) == 1


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "is empty"),
        (b"\xff", "not a JPEG: it must start with the bytes FF D8, got FF$"),
        (b"hello, world", "not a JPEG.* got 68 65 6C 6C$"),
        (b" \n<!DOCTYPE HTML>", "is an HTML file"),
        (SOI, "truncated: it ends before its frame header"),
        (SOI + segment(0xFE, bytes(99))[:50], "truncated: it ends before its frame header"),
        (SOI + frame(2, 3)[:-1], "truncated inside its frame header"),
        (SOI + EOI, "holds no image"),
        (SOI + segment(0xDA, bytes(6)), "a scan comes before the frame header"),
        (SOI + b"\xff\xc0\0\0" + b"\xff" * 20, "length must be at least 11, got 0"),
        (SOI + segment(0xC0, frame(2, 3)[4:] + b"\0"), "length must be 11 .* got 12"),
        (SOI + frame(2, 0), "width must be at least 1, got 0"),
        (SOI + frame(0, 3), "height is 0, and no DNL segment"),
        (SOI + frame(2, 3, []), "channel count must be at least 1, got 0"),
        (SOI + frame(2, 3, precision=0), "precision must be 2 to 16 bits, got 0"),
        (SOI + frame(2, 3, [(0, 1)]), "sampling factors must be 1 to 4, got 0x1"),
        (SOI + frame(2, 3, marker=0xF7), "JPEG-LS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_headers(file, message):
    with pytest.raises(foveal.DecodeError, match=f"^probe_jpeg: source .*{message}"):
        foveal.probe_jpeg(file)


@pytest.mark.parametrize("name", ["PNG", "GIF", "BMP", "TIFF", "WebP", "ICO", "QOI", "PDF"])
@pytest.mark.parametrize("function", [foveal.probe_jpeg, foveal.decode_jpeg])
def test_another_format_is_named(name, function, tmp_path):
    path = tmp_path / "image.jpg"
    Image.new("RGB", (16, 16)).save(path, name)
    with pytest.raises(foveal.DecodeError, match=f"image.jpg' is an? {name} file"):
        function(path)


def test_reads_only_the_headers_and_puts_the_position_back():
    profile = segment(0xE2, bytes(65_000)) * 4
    file = CountingFile(b"prefix" + SOI + profile + photo(400, 400)[2:])
    file.seek(6)
    assert foveal.probe_jpeg(file).height == 400
    assert file.tell() == 6
    assert file.bytes_read <= 5 * 4096


def test_a_huge_file_is_not_read(tmp_path):
    path = tmp_path / "sparse.jpg"
    with path.open("wb") as file:
        file.write(photo())
        file.truncate(1 << 40)
    assert foveal.probe_jpeg(path).width == 61


@given(
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=4), st.integers(0, 900)
)
def test_memory_and_streams_agree_on_damaged_headers(changes, length):
    file = bytearray(SOI + exif(tiff(6)) + with_deferred_height(photo(16, 16))[2:])
    for offset, value in changes:
        file[offset] = value

    def outcome(source):
        try:
            return foveal.probe_jpeg(source)
        except foveal.DecodeError as error:
            return str(error)

    for data in (bytes(file), bytes(file[:length])):
        assert outcome(data) == outcome(Trickle(data)) == outcome(io.BytesIO(data))


@pytest.mark.parametrize("listing", ["expected.json", "disputed.json"])
def test_collected_files(data, listing):
    for name, fields in json.loads((data / "jpeg" / listing).read_text()).items():
        fields.pop("why", None)
        if not fields:
            with pytest.raises(foveal.DecodeError, match="unsupported"):
                foveal.probe_jpeg(data / "jpeg" / name)
            continue
        info = foveal.probe_jpeg(data / "jpeg" / name)
        assert {key: getattr(info, key) for key in fields} == fields, name

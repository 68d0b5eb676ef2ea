import io
import itertools
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import foveal
from foveal._jpeg import decode_if_flawless
from support.process import run_python

Image = pytest.importorskip("PIL.Image")
ImageFile = pytest.importorskip("PIL.ImageFile")

from support.jpegs import (  # noqa: E402
    EOI,
    offsets_of,
    photo,
    pillow_pixels,
    segment,
    with_deferred_height,
    with_size,
)

FILES = {
    "baseline": photo(),
    "progressive": photo(progressive=True),
    "restarts": photo(restart_marker_blocks=2),
    "gray progressive": photo(mode="L", progressive=True, restart_marker_rows=1),
}


@pytest.fixture(params=FILES)
def file(request):
    return FILES[request.param]


@pytest.fixture(autouse=True)
def _nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def padded(file):
    return file[:-2] + bytes(20) + EOI


def harmless_flaws(file):
    (scan, *_), (frame,) = offsets_of(file, 0xDA), offsets_of(file, 0xC0, 0xC2)
    yield file[:-2]
    yield file[:-1]
    yield file[:-2] + bytes(100)
    yield padded(file)
    yield file[:scan] + b"stray" + file[scan:]
    yield file[:frame] + b"\0\xff\0" + file[frame:]
    yield file[:11] + b"\x09" + file[12:]  # An unknown JFIF version.
    yield with_deferred_height(file)


def test_flaws_that_cost_no_pixel(file):
    expected = pillow_pixels(file)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for flawed in [*harmless_flaws(file), file + b"trailer" + file]:
            assert_array_equal(foveal.decode_jpeg(flawed), expected)
            assert_array_equal(foveal.decode_jpeg(flawed, allow_truncated=True), expected)
            assert_array_equal(foveal.decode_jpeg(flawed, region=(1, 2, 3, 4)), expected[1:4, 2:6])


def test_only_flawless_files_stand_in_for_another_decoder(file):
    assert_array_equal(decode_if_flawless(file, "rgb", True), pillow_pixels(file))
    assert_array_equal(decode_if_flawless(padded(file), "rgb", True), pillow_pixels(file))
    for flawed in [*harmless_flaws(file), file[:-40] + EOI, b"", photo(mode="CMYK")]:
        assert flawed == padded(file) or decode_if_flawless(flawed, "rgb", True) is None
    is_gray = foveal.probe_jpeg(file).channels == 1
    assert (decode_if_flawless(file, "gray", True) is not None) == is_gray


@pytest.mark.parametrize("ending", [b"", EOI], ids=["bare", "with an end marker"])
def test_a_cut_anywhere_is_an_error(file, ending):
    first_scan = offsets_of(file, 0xDA)[0]
    # The last byte may hold nothing but padding, and in a header the marker passes for a field.
    for length in range(first_scan if ending else 2, len(file) - 3):
        with pytest.raises(foveal.DecodeError, match="truncated"):
            foveal.decode_jpeg(file[:length] + ending)


def test_a_cut_below_the_region_is_an_error(file):
    with pytest.raises(foveal.DecodeError, match="truncated"):
        foveal.decode_jpeg(file[:-40], region=(0, 0, 1, 1))


def test_any_cut_in_the_data_can_be_allowed(file):
    for length in range(offsets_of(file, 0xDA)[0] + 14, len(file) - 3):
        with pytest.warns(foveal.TruncatedWarning, match="^decode_jpeg: source is .*truncated"):
            assert foveal.decode_jpeg(file[:length], allow_truncated=True).shape == (43, 61, 3)


@pytest.mark.parametrize("kind", ["baseline", "restarts"])
def test_what_is_there_is_what_pillow_finds(kind, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    cut = FILES[kind][:-500]
    with pytest.warns(foveal.TruncatedWarning) as caught:
        image = foveal.decode_jpeg(cut, allow_truncated=True)
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(image, pillow_pixels(cut))
    assert_array_equal(image[:8], pillow_pixels(FILES[kind])[:8])


@pytest.mark.filterwarnings("ignore::foveal.TruncatedWarning")
def test_a_region_of_a_cut_file_is_a_crop(file):
    for length in range(offsets_of(file, 0xDA)[0] + 20, len(file), 37):
        whole = foveal.decode_jpeg(file[:length], allow_truncated=True)
        part = foveal.decode_jpeg(file[:length], allow_truncated=True, region=(33, 34, 9, 11))
        assert_array_equal(part, whole[33:42, 34:45])


@pytest.mark.filterwarnings("error")
def test_the_warning_can_be_an_error():
    with pytest.raises(foveal.TruncatedWarning):
        foveal.decode_jpeg(FILES["baseline"][:-99], allow_truncated=True)


def test_damage_in_the_middle(file):
    middle = len(file) - 60
    for damage in (b"\xff\xc4", b"\xff\x37", b"\xff\xd8"):
        damaged = file[:middle] + damage + file[middle + 2 :]
        with pytest.raises(foveal.DecodeError, match=r"damaged|truncated"):
            foveal.decode_jpeg(damaged)
        with pytest.warns(foveal.TruncatedWarning):
            foveal.decode_jpeg(damaged, allow_truncated=True)


def finishing_early(file):
    """With its last scan's final bytes twice, as if damage had cost it some of its length."""
    return file[:-2] + file[-32:-2].replace(b"\xff", b"\xfe") + EOI


@pytest.mark.parametrize("region", [None, (0, 0, 8, 8)])
def test_bytes_left_over_after_a_scan_are_a_sign_of_damage(file, region):
    with pytest.warns(foveal.DamageWarning, match="may be damaged: .* left over") as caught:
        foveal.decode_jpeg(finishing_early(file), region=region)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_batch_warns_of_damage_below_its_crop(file):
    sources, crops = [file, finishing_early(file)], [(0, 0, 8, 8)] * 2
    with pytest.warns(foveal.DamageWarning, match=r"sources\[1\] may be damaged"):
        assert not foveal.load_batch(sources, 8, crops=crops, on_error="record").errors
    with pytest.raises(foveal.DecodeError, match="may be damaged"):
        foveal.load_batch(sources, 8, crops=crops, strict=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("padding", [bytes(1), bytes(3), bytes(50), b"\xff" * 9, b"\0\0\xff"])
def test_padding_before_any_marker_is_silent(file, padding):
    start = offsets_of(file, 0xDA)[0] + 2
    rest = re.sub(rb"\xff[\xc4\xd0-\xd9]", lambda marker: padding + marker[0], file[start:])
    assert_array_equal(foveal.decode_jpeg(file[:start] + rest), pillow_pixels(file))


def test_zeros_elsewhere_do_not_pass_for_padding():
    file = FILES["progressive"]
    second = offsets_of(file, 0xC4)[2]
    comment = segment(0xFE, bytes(12))
    with pytest.warns(foveal.DamageWarning, match="left over"):
        foveal.decode_jpeg(file[:second] + comment + file[second:-2] + b"\x55" * 12 + EOI)


def test_noise_in_place_of_the_end_marker(file):
    with pytest.warns(foveal.DamageWarning, match="meaningless marker"):
        foveal.decode_jpeg(file[:-1] + b"\x91noise")


def test_a_table_that_has_lost_its_marker():
    file = FILES["baseline"]
    table = offsets_of(file, 0xC4)[0]  # libjpeg has default tables, which these equal.
    with pytest.warns(foveal.DamageWarning):
        foveal.decode_jpeg(file[:table] + b"\x7f" + file[table + 1 :])


@pytest.mark.parametrize("ending", [bytes(2), EOI], ids=["bare", "with an end marker"])
@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}], ids=str)
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_zeros_in_place_of_the_end_are_a_cut(options, ending, share):
    file = photo(160, 160, quality=98, **options)
    zeros = int(len(file) * share)
    with warnings.catch_warnings():
        # Where zeros could be flat blocks, an end marker leaves room for doubt.
        warnings.simplefilter("error" if options and ending == EOI else "ignore")
        with pytest.raises((foveal.DecodeError, foveal.DamageWarning), match=r"truncated|may be"):
            foveal.decode_jpeg(file[:-zeros] + bytes(zeros - 2) + ending)


@pytest.mark.filterwarnings("error")
def test_the_zeros_of_a_flat_image_are_data():
    file = io.BytesIO()
    Image.new("L", (512, 512), 128).save(file, "JPEG", optimize=True)
    assert file.getvalue().endswith(bytes(1000) + EOI)
    for flat in (file.getvalue(), file.getvalue()[:-2]):
        assert np.all(foveal.decode_jpeg(flat) == 128)


def test_a_refusal_names_the_way_out(file):
    with pytest.raises(foveal.DecodeError, match="allow_truncated"):
        foveal.decode_jpeg(file[:-99])


def test_a_lost_restart_interval():
    file = FILES["restarts"]
    with pytest.raises(foveal.DecodeError, match=r"damaged.*instead of RST1"):
        foveal.decode_jpeg(file[: file.index(b"\xff\xd1")] + file[file.index(b"\xff\xd2") :])


def test_a_lost_scan():
    file = FILES["progressive"]
    tables = offsets_of(file, 0xC4)
    for start, end in itertools.pairwise(tables[2:]):
        with pytest.raises(foveal.DecodeError, match=r"damaged|truncated"):
            foveal.decode_jpeg(file[:start] + file[end:])


def test_the_limit_on_scans():
    file = FILES["progressive"]
    extra = segment(0xDA, b"\1\1\0\1\x3f\0") + bytes(20)
    spare = 500 - len(offsets_of(file, 0xDA))
    with pytest.warns(foveal.TruncatedWarning):
        foveal.decode_jpeg(file[:-2] + extra * spare + EOI, allow_truncated=True)
    for count in (spare + 1, 100_000):
        with pytest.raises(foveal.DecodeError, match="more scans than the limit of 500"):
            foveal.decode_jpeg(file[:-2] + extra * count + EOI, allow_truncated=True)


@settings(max_examples=400)
@given(st.sampled_from(list(FILES)), st.data())
@pytest.mark.filterwarnings("ignore::foveal.TruncatedWarning", "ignore::foveal.DamageWarning")
def test_changed_bytes_give_the_probed_size_or_a_decode_error(kind, data):
    file = bytearray(FILES[kind])
    changes = st.tuples(st.integers(0, len(file) - 1), st.integers(0, 255))
    for offset, value in data.draw(st.lists(changes, min_size=1, max_size=5)):
        file[offset] = value
    try:
        image = foveal.decode_jpeg(file, allow_truncated=True)
    except foveal.DecodeError:
        return
    info = foveal.probe_jpeg(file)
    assert image.shape == (info.display_height, info.display_width, 3)


def run_with_memory_cap(code):
    """In a process that can map only 100 MB more than it has at the start."""
    prelude = """
        import resource, pytest, foveal
        def mapped_bytes():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes() + 100_000_000,) * 2)"""
    process = run_python(prelude + code, env={"OPENBLAS_NUM_THREADS": "1"})
    assert process.stdout + process.stderr == ""


def test_false_sizes_are_refused_before_any_allocation(tmp_path):
    for name, options in {"baseline": {}, "progressive": {"progressive": True}}.items():
        for side in (12000, 65500, 65535):
            path = tmp_path / f"{name}{side}.jpg"
            path.write_bytes(with_size(photo(128, 128, **options), side, side))
    run_with_memory_cap(f"""
        import pathlib
        for path in pathlib.Path({str(tmp_path)!r}).iterdir():
            for options in ({{}}, {{"allow_truncated": True}}, {{"max_pixels": 2**40}}):
                with pytest.raises(foveal.DecodeError, match="cannot hold|must have at most"):
                    foveal.decode_jpeg(path, **options)
    """)


def test_errors_leak_nothing(tmp_path):
    # Each failure comes after libjpeg has allocated 3 MB of coefficients.
    path = tmp_path / "cut.jpg"
    path.write_bytes(with_size(photo(600, 600, progressive=True), 1000, 1000))
    run_with_memory_cap(f"""
        for _ in range(200):
            with pytest.raises(foveal.DecodeError, match="damaged|data ends"):
                foveal.decode_jpeg({str(path)!r})
    """)


def test_running_out_of_memory_is_an_error(tmp_path):
    path = tmp_path / "large.jpg"
    path.write_bytes(with_size(photo(1500, 1500, "L", progressive=True), 9000, 9000))
    run_with_memory_cap(f"""
        for region in (None, (0, 0, 1, 1)):  # In foveal, and inside libjpeg.
            with pytest.raises(foveal.OutOfMemory):
                foveal.decode_jpeg({str(path)!r}, region=region, allow_truncated=True)
        with pytest.raises(foveal.OutOfMemory):  # No fault of the file's, so not recorded.
            foveal.load_batch([{str(path)!r}], 8, allow_truncated=True, on_error="record")
    """)


def test_the_flattest_image_is_not_taken_for_a_false_size():
    file = io.BytesIO()
    Image.new("L", (2048, 2048), 128).save(file, "JPEG", progressive=True, optimize=True)
    assert np.all(foveal.decode_jpeg(file.getvalue(), color="gray") == 128)

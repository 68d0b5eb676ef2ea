import errno
import io
import mmap
import os
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import foveal
from support.guarded import guarded

pytest.importorskip("PIL")

from support.jpegs import photo, pillow_pixels

FILE = photo()
BYTES = np.frombuffer(FILE, np.uint8)

each_function = pytest.mark.parametrize("function", [foveal.probe_jpeg, foveal.decode_jpeg])


def assert_is_the_photo(source):
    assert foveal.probe_jpeg(source).width == 61
    assert_array_equal(foveal.decode_jpeg(source), pillow_pixels(FILE), strict=True)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(FILE, id="bytes"),
        pytest.param(bytearray(FILE), id="bytearray"),
        pytest.param(memoryview(b"abc" + FILE)[3:], id="memoryview"),
        pytest.param(memoryview(FILE[::-1])[::-1], id="reversed memoryview"),
        pytest.param(BYTES, id="array"),
        pytest.param(np.repeat(BYTES, 2)[::2], id="strided array"),
        pytest.param(guarded(BYTES[:-2]), id="before a guard page"),
        pytest.param(io.BytesIO(FILE), id="BytesIO"),
    ],
)
def test_sources_in_memory(source):
    assert_is_the_photo(source)


@pytest.mark.parametrize("name", ["a.jpg", "фото 1.jpg", os.fsdecode(b"caf\xe9.jpg")], ids=ascii)
def test_files(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(FILE)
    assert_is_the_photo(path)
    assert_is_the_photo(str(path))
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        assert_is_the_photo(file)
        assert_is_the_photo(mapped)
    path.write_bytes(FILE[:-99])
    with pytest.warns(foveal.TruncatedWarning, match=r"\.jpg' is truncated"):
        foveal.decode_jpeg(path, allow_truncated=True)


@each_function
def test_a_member_of_a_tar_that_is_read_as_a_stream(function, tmp_path):
    (tmp_path / "a.jpg").write_bytes(FILE)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path / "a.jpg")
    with tarfile.open(tmp_path / "a.tar", "r|*") as tar:
        np.testing.assert_equal(function(tar.extractfile(tar.next())), function(FILE))


def test_a_torch_source_gives_a_torch_image():
    torch = pytest.importorskip("torch")
    image = foveal.decode_jpeg(torch.tensor(BYTES))
    assert isinstance(image, torch.Tensor)
    assert_array_equal(image.numpy(), pillow_pixels(FILE))


@each_function
@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (None, foveal.UnsupportedType, "must be a path, a bytes-like object, a binary file or"),
        (3, foveal.UnsupportedType, "must be a path.* got 3"),
        ([255, 216], foveal.UnsupportedType, "must be a path"),
        (io.StringIO("text"), foveal.UnsupportedType, "must be a path.* a binary file"),
        (BYTES.astype(np.int16), foveal.UnsupportedType, "must be uint8, got int16"),
        (BYTES[None], foveal.InvalidArgument, "must have 1 dimension, got 2"),
        (BYTES[:0], foveal.DecodeError, "is empty"),
        ("", foveal.FileNotFound, "is an empty path"),
        ("a\0b.jpg", foveal.InvalidArgument, "must be a path without a null character"),
        ("\ud800", foveal.InvalidArgument, "must be a path that the file system can encode"),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_bad_sources(function, source, error, message):
    with pytest.raises(error, match=f"^{function.__name__}: source {message}"):
        function(source)


@each_function
def test_paths_that_are_not_files(function, tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    with pytest.raises(foveal.FileNotFound, match=r"missing\.jpg' does not exist") as caught:
        function(tmp_path / "missing.jpg")
    assert caught.value.errno == errno.ENOENT
    with pytest.raises(foveal.FileAccessError, match="is a directory"):
        function(tmp_path)
    with pytest.raises(foveal.FileAccessError, match="is not a regular file"):
        function(tmp_path / "pipe.jpg")
    with pytest.raises(foveal.FileAccessError, match=r"cannot be read: .*symbolic links"):
        function(tmp_path / "loop.jpg")


@each_function
def test_no_descriptor_stays_open(function, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(FILE[:100])
    before = len(os.listdir("/dev/fd"))
    for path in (tmp_path, tmp_path / "bad.jpg"):
        with pytest.raises(foveal.Error):
            function(path)
    assert len(os.listdir("/dev/fd")) == before


@each_function
def test_a_files_own_error_passes_through(function):
    class Failing:
        def read(self, size=-1):
            raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        function(Failing())

import warnings
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import foveal
from support.pngs import GRAY, PALETTE, SIGNATURE, chunk, filtered_rows, header, png, samples

PIXELS = samples()
ROWS = filtered_rows(PIXELS)
STREAM = zlib.compress(ROWS)
FILE = png()
END = chunk(b"IEND")


def unfinished(data):
    deflater = zlib.compressobj()
    return deflater.compress(data) + deflater.flush(zlib.Z_SYNC_FLUSH)


def flipped(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at:][1:]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (FILE[:6], "truncated inside its signature"),
        (FILE.replace(b"\r\n", b"\n"), "text mode"),
        (FILE[:20], "truncated inside its header"),
        (flipped(FILE, 19), "checksum of its IHDR chunk"),
        (SIGNATURE + FILE[33:], "must start with an IHDR"),
        (SIGNATURE + chunk(b"CgBI", bytes(4)) + FILE[8:], "CgBI"),
        (header(0, 5) + FILE[33:], "sizes must be from 1"),
        (header(5, 5, 2, 4) + FILE[33:], "colour type 2 with bit depth 4"),
        (header(5, 5, interlaced=2) + FILE[33:], "interlacing"),
        (header(5, 5, PALETTE) + FILE[33:], "no palette"),
        (FILE[:33] + END, "ends before its image data"),
        (FILE[:2000], "truncated inside its IDAT chunk.*allow_truncated"),
        (flipped(FILE, 100), "checksum of its IDAT chunk at offset 33"),
        (png(before=flipped(chunk(b"tRNS", bytes(6)), 9)), "checksum of its tRNS chunk"),
        (png(stream=flipped(STREAM, 0)), "zlib stream"),
        (png(stream=flipped(STREAM, -1)), "checksum of its inflated image data"),
        (png(stream=STREAM[:2000]), "cannot be inflated"),
        (png(stream=zlib.compress(ROWS[:-1])), "data ends before the image does"),
        (png(stream=zlib.compress(b"\5" + ROWS[1:])), "row 0 has the unknown filter 5"),
        (header(16000, 16000) + FILE[33:], r"\d+ bytes cannot hold 16000 rows of 16000"),
        (header(2**31 - 1, 2**31 - 1) + FILE[33:], "max_pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_its_cause(file, cause):
    with pytest.raises(foveal.DecodeError, match=f"^decode_image: source .*{cause}"):
        foveal.decode_image(file, region=(0, 0, 1, 1))


def test_a_false_size_is_refused_whatever_the_limit():
    file = header(2**31 - 1, 2**31 - 1, 6, 16) + FILE[33:]
    with pytest.raises(foveal.DecodeError, match="cannot hold"):
        foveal.decode_image(file, max_pixels=2**63 - 1, allow_truncated=True)


def test_any_cut_or_changed_bit_before_the_end_chunk_is_an_error():
    file = png(samples(PALETTE, 4, 9, 11), PALETTE, 4, before=chunk(b"tRNS", b"\0"))
    for at in range(len(file) - len(END)):
        for damaged in (file[:at], *(flipped(file, at, bit) for bit in range(8))):
            with pytest.raises(foveal.DecodeError):
                foveal.decode_image(damaged)


@pytest.mark.parametrize(
    "file",
    [
        FILE[: -len(END)],
        FILE + b"trailer",
        png(stream=STREAM + b"\0\0"),
        png(stream=zlib.compress(ROWS + bytes(500))),
        png(before=chunk(b"IDAT")),
        png(before=chunk(b"prVt", b"private")),
    ],
    ids=["no end", "trailer", "padded", "surplus rows", "empty chunk", "unknown chunk"],
)
def test_flaws_that_cost_no_pixel(file):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_array_equal(foveal.decode_image(file), PIXELS)


@pytest.mark.parametrize(
    "file",
    [
        png(stream=STREAM[:-4]),
        png(stream=unfinished(ROWS)),
        png(stream=zlib.compress(ROWS + bytes(10**6))),
        png(after=flipped(chunk(b"tEXt", b"a\0b"), 10)),
        png(before=chunk(b"NEWS")),
    ],
    ids=[
        "no zlib checksum",
        "no last block",
        "far too much",
        "a later chunk",
        "unknown critical chunk",
    ],
)
def test_a_sign_of_damage_is_a_warning(file):
    with pytest.warns(foveal.DamageWarning):
        assert_array_equal(foveal.decode_image(file), PIXELS)
    with pytest.raises(foveal.DecodeError, match="may be damaged"):
        foveal.load_batch([file], 8, strict=True)


@pytest.mark.parametrize("level", [0, 6])
def test_allow_truncated_gives_the_rows_that_are_there(level):
    pixels = samples(GRAY, 8, 100, 100) % 16 + 1
    file = png(pixels, GRAY, stream=zlib.compress(filtered_rows(pixels, filters=[0]), level))
    for share in (0.3, 0.6, 0.9):
        with pytest.warns(foveal.TruncatedWarning, match="truncated"):
            result = foveal.decode_image(
                file[: int(share * len(file))], color="gray", allow_truncated=True
            )
        rows = np.count_nonzero(result.any(axis=(1, 2)))
        assert abs(rows - 100 * share) <= 3
        assert_array_equal(result[:rows], pixels[:rows])

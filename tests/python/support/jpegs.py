"""Makes and takes apart JPEG files, and asks Pillow what they hold."""

import io
import itertools
import struct

import numpy as np
from PIL import Image, ImageOps

import foveal

SOI, EOI = b"\xff\xd8", b"\xff\xd9"
HAS_TURBO_3 = not foveal.build_info()["jpeg"].startswith("libjpeg-turbo 2")


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def frame(height, width, factors=((1, 1),), marker=0xC0, precision=8):
    components = b"".join(bytes([i + 1, h << 4 | v, 0]) for i, (h, v) in enumerate(factors))
    return segment(
        marker, struct.pack(">BHHB", precision, height, width, len(factors)) + components
    )


def tiff(orientation, order="<", kind=3, count=1, gap=0):
    """EXIF data whose directory comes after `gap` bytes, with a tag before the orientation."""
    value = struct.pack(order + ("I" if kind == 4 else "H2x"), orientation)
    return (
        (b"II" if order == "<" else b"MM")
        + struct.pack(order + "HI", 42, 8 + gap)
        + bytes(gap)
        + struct.pack(order + "HHHII", 2, 0x0100, 4, 1, 7)
        + struct.pack(order + "HHI", 0x0112, kind, count)
        + value
        + bytes(4)
    )


def app1(payload):
    return segment(0xE1, payload)


def exif(data):
    return app1(b"Exif\0\0" + data)


def exif_block(orientation, order=">", as_long=False):
    return b"Exif\0\0" + tiff(orientation, order, kind=4 if as_long else 3)


def oriented(file, orientation):
    return SOI + exif(tiff(orientation)) + file[2:]


def photo(height=43, width=61, mode="RGB", seed=0, **options):
    """Noise, in which any misplaced sample shows, as Pillow saves it with these options."""
    shape = (height, width, Image.getmodebands(mode))
    pixels = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    file = io.BytesIO()
    Image.frombytes(mode, (width, height), pixels.tobytes()).save(file, "JPEG", **options)
    return file.getvalue()


def _entropy_coded(bits):
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")


def sampled(factors, height=43, width=61, precision=8):
    """Random blocks with any sampling factors, which Pillow cannot write."""
    rng = np.random.default_rng(0)
    most_h, most_v = (max(axis) for axis in zip(*factors, strict=True))
    units = -(-height // (8 * most_v)) * -(-width // (8 * most_h))
    # The code 0 is "same mean" and "end of block", and 10 a coefficient of three bits.
    bits = "".join(
        "0" + "".join(f"10{value:03b}" for value in rng.integers(0, 8, 9)) + "0"
        for _ in range(units * sum(h * v for h, v in factors))
    )
    table = bytes([1, 1] + [0] * 14 + [0, 3])
    selectors = b"".join(bytes([i + 1, 0]) for i in range(len(factors)))
    return (
        SOI
        + segment(0xDB, b"\0" + bytes([12] * 64))
        + frame(height, width, factors, 0xC0 if precision == 8 else 0xC1, precision)
        + segment(0xC4, b"\x00" + table + b"\x10" + table)
        + segment(0xDA, bytes([len(factors)]) + selectors + b"\0\x3f\0")
        + _entropy_coded(bits)
        + EOI
    )


def lossless(pixels, precision):
    """[H, W, C] samples, each coded as its difference from the one to its left, or else above."""
    height, width, channels = pixels.shape
    values = pixels.astype(np.int64)
    predicted = np.full_like(values, 1 << (precision - 1))
    predicted[:, 1:], predicted[1:, 0] = values[:, :-1], values[:-1, 0]
    bits = ""
    for difference in ((values - predicted + 32768) % 65536 - 32768).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:05b}"
        if 0 < size < 16:
            bits += f"{difference if difference > 0 else difference + (1 << size) - 1:0{size}b}"
    selectors = b"".join(bytes([i + 1, 0]) for i in range(channels))
    return (
        SOI
        + frame(height, width, [(1, 1)] * channels, 0xC3, precision)
        + segment(0xC4, bytes([0, 0, 0, 0, 0, 17] + [0] * 11 + list(range(17))))
        + segment(0xDA, bytes([channels]) + selectors + b"\1\0\0")
        + _entropy_coded(bits)
        + EOI
    )


def markers(file):
    """The offset and code of each marker of a well-formed file, restart markers aside."""
    offset = 0
    while (offset := file.find(b"\xff", offset)) >= 0:
        code = file[offset + 1]
        if code != 0 and not 0xD0 <= code <= 0xD7:
            yield offset, code
        has_length = code != 0 and not 0xD0 <= code <= 0xD9
        offset += 2 + (int.from_bytes(file[offset + 2 : offset + 4], "big") if has_length else 0)


def offsets_of(file, *codes):
    return [offset for offset, code in markers(file) if code in codes]


def ycck():
    file = photo(mode="CMYK")
    transform = offsets_of(file, 0xEE)[0] + 15
    return file[:transform] + b"\2" + file[transform + 1 :]


def with_size(file, height, width):
    (start,) = offsets_of(file, 0xC0, 0xC1, 0xC2)
    return file[: start + 5] + struct.pack(">HH", height, width) + file[start + 9 :]


def with_deferred_height(file):
    """The height moved from the frame header to a DNL segment after the first scan."""
    width, height = Image.open(io.BytesIO(file)).size
    end = next(b for (_, code), (b, _) in itertools.pairwise(markers(file)) if code == 0xDA)
    file = with_size(file, 0, width)
    return file[:end] + segment(0xDC, struct.pack(">H", height)) + file[end:]


def pillow_pixels(file, color="rgb", apply_orientation=True):
    image = Image.open(io.BytesIO(file))
    if apply_orientation:
        image = ImageOps.exif_transpose(image)
    if color != "unchanged":
        image = image.convert({"rgb": "RGB", "gray": "L"}[color])
    return np.atleast_3d(np.asarray(image))

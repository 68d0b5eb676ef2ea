"""Makes and takes apart PNG files."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}
# Every colour type with each of its bit depths.
KINDS = [
    *((GRAY, depth) for depth in (1, 2, 4, 8, 16)),
    *((PALETTE, depth) for depth in (1, 2, 4, 8)),
    *((color_type, depth) for color_type in (RGB, GRAY_ALPHA, RGBA) for depth in (8, 16)),
]
# Top, left, and the steps down and across.
ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def chunk(kind, data=b""):
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(kind + data))


def header(height, width, color_type=RGB, depth=8, interlaced=False):
    fields = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced)
    return SIGNATURE + chunk(b"IHDR", fields)


def samples(color_type=RGB, depth=8, height=37, width=45):
    shape = (height, width, CHANNELS[color_type])
    return np.random.default_rng(0).integers(2**depth, size=shape, dtype=f"u{1 + depth // 16}")


def _filtered(pixels, depth, filters):
    height, _, channels = pixels.shape
    rows = pixels.astype(">u2").reshape(height, -1).view(np.uint8)
    bits = np.unpackbits(rows, axis=1).reshape(height, -1, 16)[..., -depth:]
    rows = np.packbits(bits.reshape(height, -1), axis=1).astype(int)
    step = max(channels * depth // 8, 1)
    padded = np.pad(rows, ((1, 0), (step, 0)))
    neighbours = left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    paeth = np.choose(np.abs(np.array(neighbours) - (left + up - corner)).argmin(0), neighbours)
    chosen = np.resize(filters, (height, 1))
    predicted = np.choose(chosen, [0, left, up, (left + up) // 2, paeth])
    return np.hstack([chosen, rows - predicted]).astype(np.uint8).tobytes()


def filtered_rows(pixels, depth=8, interlaced=False, filters=(4, 1, 3, 0, 2, 4, 3)):
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    parts = (pixels[top::down, left::across] for top, left, down, across in passes)
    return b"".join(_filtered(part, depth, filters) for part in parts if part.size)


def png(
    pixels=None,
    color_type=RGB,
    depth=8,
    interlaced=False,
    before=b"",
    after=b"",
    stream=None,
    **options,
):
    """`before` and `after` are chunks around the image data, and `stream` replaces that."""
    pixels = samples(color_type, depth) if pixels is None else pixels
    stream = stream or zlib.compress(filtered_rows(pixels, depth, interlaced, **options))
    if color_type == PALETTE:
        before = chunk(b"PLTE", np.random.default_rng(1).bytes(3 << depth)) + before
    data = b"".join(chunk(b"IDAT", stream[at : at + 1000]) for at in range(0, len(stream), 1000))
    start = header(*pixels.shape[:2], color_type, depth, interlaced)
    return start + before + data + after + chunk(b"IEND")


def transparency(pixels, color_type):
    """A tRNS chunk that hides some of these pixels, if the colour type can have one."""
    if color_type == PALETTE:
        return chunk(b"tRNS", b"\x80\0")
    return chunk(b"tRNS", pixels[0, 0].astype(">u2").tobytes()) if color_type < GRAY_ALPHA else b""


def saved(pixels, format="PNG", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, format, **options)
    return file.getvalue()


def pillow_pixels(file, color="rgb"):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    if color != "unchanged":
        image = image.convert("RGBA").convert({"rgb": "RGB", "gray": "L", "rgba": "RGBA"}[color])
    return np.atleast_3d(np.asarray(image.convert("L") if image.mode == "1" else image))

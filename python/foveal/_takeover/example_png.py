"""Files for the self-checks of the hooks that decode PNG."""

import random
import struct
import zlib

_WIDTH, _HEIGHT = 8, 5
# The width and height of each pass at that size.
_ADAM7 = [(1, 1), (1, 1), (2, 1), (2, 2), (4, 1), (4, 3), (8, 2)]
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}


def example_png(
    depth: int, color_type: int, is_interlaced: bool = False, transparency: bytes = b""
) -> bytes:
    """Noise under each of the five filters. `transparency` is the data of a tRNS chunk."""
    noise = random.Random(depth).randbytes
    passes = _ADAM7 if is_interlaced else [(_WIDTH, _HEIGHT)]
    widths = [width for width, height in passes for _ in range(height)]
    rows = b"".join(
        bytes([y % 5]) + noise((width * _CHANNELS[color_type] * depth + 7) // 8)
        for y, width in enumerate(widths)
    )
    chunks = {
        b"IHDR": struct.pack(">IIBBxxB", _WIDTH, _HEIGHT, depth, color_type, is_interlaced),
        b"PLTE": noise(3 << depth) if color_type == 3 else b"",
        b"tRNS": transparency,
        b"IDAT": zlib.compress(rows, 0),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
        if data or kind == b"IEND"
    )

"""Loading a PNG. Pillow still reads every chunk but those of the image data."""

import contextlib
import copy
import io
import struct
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from PIL import Image

from foveal import _core
from foveal._errors import DecodeError
from foveal._pillow.hook import compare_results
from foveal._pillow.loading import Loaded, LoadHook
from foveal._pillow.render import new_core
from foveal._takeover import FLAWED, Comparison, Example, Reason, example, is_from
from foveal._takeover.example_png import example_png
from foveal._takeover.hook import is_comparing

# The bit depth and the colour type, by Pillow's mode and raw mode.
_KINDS = {
    ("1", "1"): (1, 0),
    ("L", "L;2"): (2, 0),
    ("L", "L;4"): (4, 0),
    ("L", "L"): (8, 0),
    ("I;16", "I;16B"): (16, 0),
    ("RGB", "RGB"): (8, 2),
    ("RGB", "RGB;16B"): (16, 2),
    ("P", "P;1"): (1, 3),
    ("P", "P;2"): (2, 3),
    ("P", "P;4"): (4, 3),
    ("P", "P"): (8, 3),
    ("LA", "LA"): (8, 4),
    ("RGBA", "LA;16B"): (16, 4),
    ("RGBA", "RGBA"): (8, 6),
    ("RGBA", "RGBA;16B"): (16, 6),
}
# We hold the data whole, before and after it is inflated, where Pillow holds a row.
_MAX_BYTES = 2**27
_CRC_AND_NEXT_CHUNK = struct.Struct(">4xI4s")


class LoadPng(LoadHook):
    name = "PIL.PngImageFile.load"
    module = "PIL.PngImagePlugin"
    function = "PngImageFile.load_prepare"
    classes: ClassVar = {(module, "PngImageFile")}

    def obstacle(self) -> Reason | None:
        read = sys.modules[self.module].PngImageFile.load_read
        is_pillows = "zip" not in Image.DECODERS and is_from(read, self.module)
        return None if is_pillows else "the program has its own PNG decoder"

    def serve(self, image: Any) -> Loaded | Reason:
        mode, size = image.mode, image.size
        *_, offset, raw_mode = image.tile[0]
        if image.tile != [("zip", (0, 0, *size), offset, raw_mode)] or image.decoderconfig:
            return "a partial frame, or tiles that the program has changed"
        if (mode, raw_mode) not in _KINDS:
            return f"mode {mode}"
        depth, color_type = _KINDS[mode, raw_mode]
        if size[0] * size[1] * Image.getmodebands(mode) * depth // 8 > _MAX_BYTES:
            return "too large to hold twice"
        layout = size[0], size[1], depth, color_type, bool(image.info.get("interlace"))
        try:
            stream, end = _read_data(image.fp, offset, image._PngImageFile__prepare_idat)
            if mode == "I;16":
                words = _core.decode_png_stream(stream, layout, None)
                image.im = Image.frombytes(mode, size, words, "raw", "I;16N").im
            else:
                image.im = _core.decode_png_stream(stream, layout, new_core(mode, size))
        except DecodeError:
            return FLAWED
        self.original(image)
        image._PngImageFile__idat = 0  # What is left of the chunk, for `load_end` to skip.
        return Loaded(image, end)

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        """A load goes on through the chunks after the data, and notes what they say."""
        saved = super().save(arguments, keywords)
        (twin,) = saved.arguments
        twin.png, twin.private_chunks = copy.copy(twin.png), []
        twin.png.queue, twin.png.im_info, twin.png.im_text = list(twin.png.queue), twin.info, {}
        return saved

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Pillow logs each chunk that it reads."""
        logger = sys.modules[self.module].logger

        def is_programs(record: object) -> bool:
            return not is_comparing()

        logger.addFilter(is_programs)
        try:
            yield
        finally:
            logger.removeFilter(is_programs)

    def defers(self, arguments: tuple[Any, ...]) -> bool:
        return False

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        """The pixels alone, since our image has not come to those chunks yet."""
        return compare_results(*(Image.Image()._new(image.im) for image in (ours.image, theirs)))

    def examples(self) -> Iterator[Example]:
        for index, kind in enumerate(_KINDS.values()):
            file = io.BytesIO(example_png(*kind, is_interlaced=index % 4 == 1))
            yield example(sys.modules[self.module].PngImageFile(file))


def _read_data(file: Any, offset: int, length: int) -> tuple[bytes, int]:
    """The data of the chunk at `offset` and of the IDAT chunks that follow, and where it ends."""
    parts, limit = [], offset + _MAX_BYTES
    file.seek(offset)
    while offset + length < limit and len(part := file.read(length)) == length:
        parts.append(part)
        offset += length
        fields = file.read(_CRC_AND_NEXT_CHUNK.size)
        if fields[-4:] != b"IDAT" or len(fields) < _CRC_AND_NEXT_CHUNK.size:
            return b"".join(parts), offset
        length, _ = _CRC_AND_NEXT_CHUNK.unpack(fields)
        offset += len(fields)
    return b"", offset

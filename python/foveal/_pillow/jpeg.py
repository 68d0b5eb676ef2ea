"""Loading a JPEG, which is put off where Pillow is sure not to raise."""

import contextlib
import io
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from PIL import Image

from foveal import _core
from foveal._errors import DecodeError
from foveal._pillow.deferred import Deferred, allow_deferring, defer, may_defer
from foveal._pillow.loading import Loaded, LoadHook
from foveal._pillow.recipe import BANDS, Recipe
from foveal._pillow.render import JPEG_ROW, new_core, reduced
from foveal._takeover import Example, Reason, Undo, example, is_from
from foveal._takeover.example_jpeg import EXAMPLE_JPEG

_END_OF_IMAGE = b"\xff\xd9"
# What the headers, thumbnails and profiles of a file may take, besides its pixels.
_METADATA_BYTES = 2**20
# By `decoderconfig`, which draft() sets.
_DOWNSCALES: dict[tuple[int, ...], int] = {(): 1, (1, 0): 1, (2, 0): 2, (4, 0): 4, (8, 0): 8}
_DAMAGED = "a file that is damaged, or of a kind that foveal does not decode"


class LoadJpeg(LoadHook):
    name = JPEG_ROW
    module = "PIL.JpegImagePlugin"
    function = "JpegImageFile.load_prepare"
    classes: ClassVar = {(module, "JpegImageFile"), ("PIL.MpoImagePlugin", "MpoImageFile")}

    @classmethod
    def attach(cls) -> Undo | Reason:
        with contextlib.ExitStack() as undo:
            undo.callback(allow_deferring())
            detach = super().attach()
            if isinstance(detach, str):
                return detach
            undo.callback(detach)
            return undo.pop_all().close

    def obstacle(self) -> Reason | None:
        read = sys.modules[self.module].JpegImageFile.load_read
        is_pillows = "jpeg" not in Image.DECODERS and is_from(read, self.module)
        return None if is_pillows else "the program has its own JPEG decoder"

    def serve(self, image: Any) -> Loaded | Reason:
        mode, size = image.mode, image.size
        if mode not in BANDS:
            return f"mode {mode}"
        offset = image.tile[0][2]
        if image.tile != [("jpeg", (0, 0, *size), offset, (mode, ""))]:
            return "tiles that the program has changed"
        if not (downscale := _DOWNSCALES.get(image.decoderconfig)):
            return "decoder options that the program has changed"
        data = _read_file(image, offset, size[0] * size[1] * BANDS[mode] * downscale**2)
        try:
            end, is_certain, width, height, bands = _core.judge_jpeg(data)
            if reduced((width, height), downscale) != size or bands != BANDS[mode]:
                return "a mode changed by draft()"
            recipe = Recipe.of(data[:end], size, mode, downscale)
            if is_certain and may_defer():
                defer(image, Deferred(recipe))
            else:
                image.im = _core.render_image(recipe, new_core(mode, size))
        except DecodeError:
            return _DAMAGED
        block = image.decodermaxblock
        return Loaded(image, offset + min(len(data), -(-end // block) * block))

    def examples(self) -> Iterator[Example]:
        for side in (17, 8, 4, 2):
            image = sys.modules[self.module].JpegImageFile(io.BytesIO(EXAMPLE_JPEG))
            image.draft(None, (side, side))
            yield example(image)


def _read_file(image: Any, offset: int, samples: int) -> bytes:
    """In Pillow's blocks, and not much further than it would, since a stream may go on for ever."""
    file, blocks = image.fp, []
    remaining = _METADATA_BYTES + 2 * samples
    file.seek(offset)
    while remaining > 0 and (block := file.read(image.decodermaxblock)):
        blocks.append(block)
        remaining -= len(block)
        if block.endswith(_END_OF_IMAGE):
            break
    return b"".join(blocks)

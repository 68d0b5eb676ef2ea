"""Runs a recipe."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image

from foveal import _core
from foveal._errors import DecodeError
from foveal._pillow.recipe import BANDS, Recipe
from foveal._takeover import counter
from foveal._takeover.hook import run_deferred

# The row that has the time of a deferred pass, whichever call starts that.
JPEG_ROW = "PIL.JpegImageFile.load"

_BLOCK_BYTES = 65536
_imaging: Any = Image.core  # type: ignore[attr-defined]


def new_core(mode: str, size: tuple[int, int]) -> Any:
    """Pillow's own kind of memory, for the extension to fill."""
    return _imaging.new(mode, size)


def render(recipe: Recipe, write: Callable[..., Any], *options: Any) -> Any:
    """`write` is one of the extension's `render_` functions."""
    if type(recipe.source) is not bytes:
        return write(recipe, *options)
    try:
        return run_deferred(counter(JPEG_ROW), write, recipe, *options)
    except DecodeError:
        # Pillow gives garbage for a damaged scan, in silence, and only Pillow knows which.
        counter(JPEG_ROW).decline("damage within a scan, found when it was decoded")
    return write(recipe._replace(source=_decoded_by_pillow(recipe.source)), *options)


def render_core(recipe: Recipe) -> Any:
    return render(recipe, _core.render_image, new_core(recipe.mode, recipe.size))


def _decoded_by_pillow(jpeg: bytes) -> Any:
    """Without opening the file again, which would repeat its warnings."""
    *_, width, height, bands = _core.judge_jpeg(jpeg)
    mode = next(mode for mode, count in BANDS.items() if count == bands)
    core = new_core(mode, (width, height))
    decoder = _imaging.jpeg_decoder(mode, mode, "")
    decoder.setimage(core, (0, 0, width, height))
    # In Pillow's blocks, because libjpeg has a careful path for the end of each.
    stream, pending = io.BytesIO(jpeg), b""
    while block := stream.read(_BLOCK_BYTES):
        pending += block
        consumed, _ = decoder.decode(pending)
        if consumed < 0:
            break
        pending = pending[consumed:]
    decoder.cleanup()
    return core

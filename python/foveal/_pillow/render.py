"""Runs a recipe."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image

from foveal import _core
from foveal._errors import DecodeError
from foveal._pillow.recipe import BANDS, TURNS, Crop, Recipe
from foveal._takeover import counter
from foveal._takeover.hook import run_deferred

# The row that has the time of a deferred pass, whichever call starts that.
JPEG_ROW = "PIL.JpegImageFile.load"

_BLOCK_BYTES = 65536
_METHODS = {turn: method for method, turn in TURNS.items()}
_imaging: Any = Image.core  # type: ignore[attr-defined]


def new_core(mode: str, size: tuple[int, int]) -> Any:
    """Pillow's own kind of memory, for the extension to fill."""
    return _imaging.new(mode, size)


def render(recipe: Recipe, write: Callable[..., Any], *options: Any) -> Any:
    """`write` is one of the extension's `render_` functions."""
    if recipe.is_transposed:
        recipe = Recipe.of(render_core(recipe), recipe.size, recipe.mode)
    if type(recipe.source) is not bytes:
        return write(recipe, *options)
    try:
        return run_deferred(counter(JPEG_ROW), write, recipe, *options)
    except DecodeError:
        # Pillow gives garbage for a damaged scan, in silence, and only Pillow knows which.
        counter(JPEG_ROW).decline("damage within a scan, found when it was decoded")
    return write(
        recipe._replace(source=_decoded_by_pillow(recipe.source, recipe.downscale)), *options
    )


def render_core(recipe: Recipe) -> Any:
    if not recipe.is_transposed:
        return render(recipe, _core.render_image, _imaging.new(recipe.mode, recipe.size))
    x, y = recipe.x, recipe.y
    stored = recipe._replace(x=Crop(*x[:2]), y=Crop(*y[:2]), is_transposed=False)
    return render_core(stored).transpose(_METHODS[x.is_flipped, y.is_flipped, True])


def reduced(size: tuple[int, int], downscale: int) -> tuple[int, int]:
    return -(-size[0] // downscale), -(-size[1] // downscale)


def _decoded_by_pillow(jpeg: bytes, downscale: int) -> Any:
    """Without opening the file again, which would repeat its warnings."""
    *_, width, height, bands = _core.judge_jpeg(jpeg)
    mode = next(mode for mode, count in BANDS.items() if count == bands)
    core = new_core(mode, reduced((width, height), downscale))
    decoder = _imaging.jpeg_decoder(mode, mode, "", downscale, 0)
    decoder.setimage(core, (0, 0, *core.size))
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

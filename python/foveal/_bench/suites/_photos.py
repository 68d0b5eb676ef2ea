"""The photographs that the image rows run on."""

from collections.abc import Callable
from pathlib import Path

import foveal
from foveal._bench.workload import Settings, Unavailable
from foveal._jpeg import decode_if_flawless


def find_photos(
    settings: Settings, keep: Callable[[foveal.JpegInfo], bool], most: int
) -> list[Path]:
    """The first `most` 8-bit colour JPEGs under the user's folder that `keep` accepts."""
    if settings.photos is None:
        raise Unavailable("name a folder of JPEG files with --photos")
    photos = []
    for path in sorted(settings.photos.rglob("*")):
        if path.suffix.lower() in (".jpg", ".jpeg") and _is_suitable(path, keep):
            photos.append(path)
            if len(photos) == most:
                break
    if not photos:
        raise Unavailable(f"{settings.photos} holds no such photo")
    return photos


def _is_suitable(path: Path, keep: Callable[[foveal.JpegInfo], bool]) -> bool:
    try:
        info = foveal.probe_jpeg(path)
        if info.precision != 8 or info.channels != 3 or not keep(info):
            return False
        # Peers refuse or repair a flawed file in their own ways.
        return decode_if_flawless(path, "rgb", False) is not None
    except foveal.Error:
        return False

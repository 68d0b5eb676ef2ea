"""Inspects one file."""

import os
from typing import NamedTuple

import foveal
from foveal import _core

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys(["jpg", "jpeg", "jpe", "jfif", "jif", "pjpeg", "mpo"], "JPEG"),
    **dict.fromkeys(["tif", "tiff"], "TIFF"),
    **dict.fromkeys(["heic", "heif"], "HEIF"),
    **dict.fromkeys(["pbm", "pgm", "ppm"], "Netpbm"),
    "avif": "AVIF",
    "bmp": "BMP",
    "gif": "GIF",
    "jp2": "JPEG 2000",
    "jxl": "JPEG XL",
    "png": "PNG",
    "webp": "WebP",
}

# The first of these phrases that the decoder's message holds gives the status.
_STATUS_OF_PHRASE = {
    "is empty": "empty",
    "not a JPEG": "misnamed",
    "unsupported": "unsupported",
    "must have at most": "too large",
    "is truncated": "truncated",
}


class Finding(NamedTuple):
    path: str
    status: str
    problem: str = ""
    info: foveal.JpegInfo | None = None

    @property
    def is_bad(self) -> bool:
        """An irregular file is not: every pixel of it decodes."""
        return self.status not in ("ok", "irregular")


def claimed_format(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _FORMAT_OF_SUFFIX.get(suffix.lower()) if dot else None


def inspect(path: str, check: bool, max_pixels: int) -> Finding | None:
    """None for a file that is rightly named as an image of another format."""
    claimed = claimed_format(path) or "JPEG"
    info = None
    try:
        content = "JPEG" if claimed == "JPEG" else _core.detect_format(path)
        if not content and os.path.getsize(path) == 0:
            return Finding(path, "empty", "is empty")
        if content != "JPEG":
            problem = f"is named as {claimed} but holds {content or 'something else'}"
            return None if content == claimed else Finding(path, "misnamed", problem)
        info = foveal.probe_jpeg(path)
        if info.height * info.width > max_pixels:
            return Finding(path, "too large", f"has more than {max_pixels} pixels", info)
        irregularity = _decode(path, info, max_pixels) if check else ""
    except foveal.Error as error:
        problem = _problem(error, path)
        return Finding(path, _status(error, problem), problem, info)
    if claimed != "JPEG":
        return Finding(path, "misnamed", f"is named as {claimed} but holds JPEG", info)
    return Finding(path, "irregular" if irregularity else "ok", irregularity, info)


def _decode(path: str, info: foveal.JpegInfo, max_pixels: int) -> str:
    """Raises for damage, and returns any flaw that costs no pixel."""
    # Reaching the last row decodes all of the file's data, and needs no memory for the image.
    last_row = info.height - 1, 0, 1, info.width
    try:
        _core.decode_jpeg_strictly(path, "unchanged", False, last_row, False, max_pixels)
    except foveal.DecodeError as flaw:
        _core.decode_jpeg(path, "unchanged", False, last_row, False, max_pixels)
        return _problem(flaw, path)
    return ""


def _problem(error: foveal.Error, path: str) -> str:
    """The message without the operator and the file, which have columns of their own."""
    quoted = os.fsencode(path).decode(errors="backslashreplace")
    return str(error).partition(": source ")[2].removeprefix(f"'{quoted}' ") or str(error)


def _status(error: foveal.Error, problem: str) -> str:
    if isinstance(error, foveal.OutOfMemory):
        return "too large"
    if not isinstance(error, foveal.DecodeError):
        return "unreadable"
    return next((s for phrase, s in _STATUS_OF_PHRASE.items() if phrase in problem), "damaged")

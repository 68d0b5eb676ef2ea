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
        status, problem = _check(path, max_pixels) if check else ("ok", "")
    except foveal.Error as error:
        problem = _problem(error, path)
        return Finding(path, _status(error, problem), problem, info)
    if claimed != "JPEG":
        return Finding(path, "misnamed", f"is named as {claimed} but holds JPEG", info)
    return Finding(path, status, problem, info)


def _check(path: str, max_pixels: int) -> tuple[str, str]:
    """The status and the problem of a file that decodes. Raises for any other."""
    try:
        _core.check_image(path, max_pixels, True)
    except foveal.DecodeError as flaw:
        suspicion = _core.check_image(path, max_pixels, False)
        return "suspect" if suspicion else "irregular", _problem(suspicion or flaw, path)
    return "ok", ""


def _problem(error: foveal.Error | str, path: str) -> str:
    """The message without the operator and the file, which have columns of their own."""
    quoted = os.fsencode(path).decode(errors="backslashreplace")
    return str(error).partition(": source ")[2].removeprefix(f"'{quoted}' ") or str(error)


def _status(error: foveal.Error, problem: str) -> str:
    if isinstance(error, foveal.OutOfMemory):
        return "too large"
    if not isinstance(error, foveal.DecodeError):
        return "unreadable"
    return next((s for phrase, s in _STATUS_OF_PHRASE.items() if phrase in problem), "damaged")

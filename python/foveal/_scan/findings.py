"""Inspects one file."""

import os
from typing import NamedTuple

import foveal
from foveal import _core
from foveal._pillow.files import why_unreadable

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys(["jpg", "jpeg", "jpe", "jfif", "jif", "pjpeg", "mpo"], "JPEG"),
    **dict.fromkeys(["tif", "tiff"], "TIFF"),
    **dict.fromkeys(["heic", "heif"], "HEIF"),
    **dict.fromkeys(["pbm", "pgm", "pnm", "ppm"], "Netpbm"),
    **dict.fromkeys(["png", "apng"], "PNG"),
    **dict.fromkeys(["jp2", "j2k", "jpx"], "JPEG 2000"),
    "avif": "AVIF",
    "bmp": "BMP",
    "exr": "OpenEXR",
    "gif": "GIF",
    "ico": "ICO",
    "jxl": "JPEG XL",
    "psd": "Photoshop",
    "qoi": "QOI",
    "webp": "WebP",
}
_SUFFIX_OF_FORMAT = {format: suffix for suffix, format in _FORMAT_OF_SUFFIX.items()}
# We know no signature of these, so Pillow alone says whether they are images.
_UNSIGNED_SUFFIXES = {"dds", "dib", "pcx", "pfm", "sgi", "tga"}

# The first of these phrases that the decoder's message holds gives the status.
_STATUS_OF_PHRASE = {
    "not a JPEG": "misnamed",
    "unsupported": "unsupported",
    "must have at most": "too large",
    "is truncated": "truncated",
}


class Finding(NamedTuple):
    path: str
    status: str
    problem: str = ""
    format: str = ""
    info: foveal.JpegInfo | foveal.ImageInfo | None = None

    @property
    def is_bad(self) -> bool:
        """An irregular file is not: every pixel of it decodes."""
        return self.status not in ("ok", "irregular", "unchecked")


def is_named_as_image(path: str) -> bool:
    return (suffix := _suffix(path)) in _FORMAT_OF_SUFFIX or suffix in _UNSIGNED_SUFFIXES


def inspect(path: str, check: bool, max_pixels: int) -> Finding:
    suffix = _suffix(path)
    try:
        content = _core.detect_format(path)
        if not content and os.path.getsize(path) == 0:
            return Finding(path, "empty", "is empty")
    except OSError as error:
        return Finding(path, "unreadable", _problem(error, path))
    if suffix in _UNSIGNED_SUFFIXES:
        return _judge(path, suffix.upper(), suffix, check, max_pixels)

    finding = Finding(path, "ok", format=content)
    if content in _SUFFIX_OF_FORMAT:
        finding = _judge(path, content, _SUFFIX_OF_FORMAT[content], check, max_pixels)
    # A file with any other name is here because the command line names it.
    claimed = _FORMAT_OF_SUFFIX.get(suffix, content if content in _SUFFIX_OF_FORMAT else "JPEG")
    if content == claimed or (content == "JPEG" and finding.is_bad):
        return finding
    problem = f"is named as {claimed} but holds {content or 'something else'}"
    if claimed == "JPEG":
        problem = _judge(path, "JPEG", "jpg", False, max_pixels).problem
    return finding._replace(status="misnamed", problem=problem)


def _suffix(path: str) -> str:
    _, dot, suffix = path.rpartition(".")
    return suffix.lower() if dot else ""


def _judge(path: str, format: str, usual_suffix: str, check: bool, max_pixels: int) -> Finding:
    """By the file's header and, with `check`, by all of its data."""
    is_native = format in ("JPEG", "PNG")
    if not is_native and (reason := why_unreadable(usual_suffix)):
        return Finding(path, "unchecked", f"is {format}, and {reason}", format)
    status, problem, info = "ok", "", None
    try:
        info = foveal.probe_jpeg(path) if format == "JPEG" else foveal.probe_image(path)
        if info.height * info.width > max_pixels:
            status, problem = "too large", f"has more than {max_pixels} pixels"
        elif check and is_native:
            status, problem = _check(path, max_pixels)
        elif check:
            foveal.decode_image(path, color="unchanged", region=(0, 0, 1, 1), max_pixels=max_pixels)
    except foveal.Error as error:
        problem = _problem(error, path)
        status = _status(error, problem)
    return Finding(path, status, problem, format, info)


def _check(path: str, max_pixels: int) -> tuple[str, str]:
    """The status and the problem of a file that decodes. Raises for any other."""
    try:
        _core.check_image(path, max_pixels, True)
    except foveal.DecodeError as flaw:
        suspicion = _core.check_image(path, max_pixels, False)
        return "suspect" if suspicion else "irregular", _problem(suspicion or flaw, path)
    return "ok", ""


def _problem(error: Exception | str, path: str) -> str:
    """The message without the operator and the file, which have columns of their own."""
    quoted = os.fsencode(path).decode(errors="backslashreplace")
    return str(error).partition(": source ")[2].removeprefix(f"'{quoted}' ") or str(error)


def _status(error: foveal.Error, problem: str) -> str:
    if isinstance(error, foveal.OutOfMemory):
        return "too large"
    if not isinstance(error, foveal.DecodeError):
        return "unreadable"
    return next((s for phrase, s in _STATUS_OF_PHRASE.items() if phrase in problem), "damaged")

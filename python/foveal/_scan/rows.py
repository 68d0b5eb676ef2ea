"""A row for each file, in which a file's name is never anything but text."""

import csv
import json
from collections.abc import Callable
from typing import Any, TextIO

import foveal
from foveal._scan.findings import Finding

_COLUMNS = ("path", "status", "problem", *foveal.JpegInfo._fields, "format")
# The fields of an ImageInfo that fill those of a JpegInfo. It lacks some.
_IMAGE_FIELDS = ["bit_depth" if name == "precision" else name for name in foveal.JpegInfo._fields]


def printable(text: str) -> str:
    """With escapes for control characters, direction marks and bytes that are not text."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def csv_writer(stream: TextIO) -> Callable[[Finding], object]:
    # Quoting all text keeps it in one cell whichever separator a spreadsheet expects.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    stream.write(",".join(_COLUMNS) + "\n")

    def write(finding: Finding) -> None:
        path = printable(finding.path)
        # A spreadsheet would take "=cmd" for a formula and "1e5" for a number. With "./" each is
        # text, and still names the file.
        if not (path[:1].isalpha() or path.startswith(("/", "./", "../"))):
            path = f"./{path}"
        writer.writerow(_values(finding._replace(path=path, problem=printable(finding.problem))))

    return write


def json_lines_writer(stream: TextIO) -> Callable[[Finding], object]:
    return lambda finding: stream.write(
        json.dumps(dict(zip(_COLUMNS, _values(finding), strict=True))) + "\n"
    )


def _values(finding: Finding) -> tuple[Any, ...]:
    info = finding.info
    is_jpeg = isinstance(info, foveal.JpegInfo)
    fields = info if info and is_jpeg else [getattr(info, name, None) for name in _IMAGE_FIELDS]
    return (finding.path, finding.status, finding.problem, *fields, finding.format or None)

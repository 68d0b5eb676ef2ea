"""The totals of a scan, in memory that does not grow with the number of files."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import foveal
from foveal._scan.findings import Finding
from foveal._scan.rows import printable

_MOST_LISTED_FILES = 100
_MOST_COUNTED_SIZES = 1000
_MOST_SHOWN_VALUES = 8
# Longer ones, which only a format other than JPEG can have, are counted one by one.
_SIDES = 2**16


class Summary:
    def __init__(self, other_files: int) -> None:
        self.other_files = other_files
        self.bad_files = 0
        self._listed: list[Finding] = []
        self._statuses: Counter[str] = Counter()
        self._widths = _Sides()
        self._heights = _Sides()
        self._sizes: Counter[tuple[int, int]] = Counter()
        self._formats: Counter[str] = Counter()
        self._unchecked: Counter[str] = Counter()
        self._orientations: Counter[int] = Counter()
        self._color_spaces: Counter[str] = Counter()
        self._subsamplings: Counter[str] = Counter()
        self._processes: Counter[str] = Counter()

    @property
    def has_passed(self) -> bool:
        return self._statuses.total() > 0 and self.bad_files == 0

    def add(self, finding: Finding) -> None:
        self._statuses[finding.status] += 1
        if finding.is_bad:
            self.bad_files += 1
            if len(self._listed) < _MOST_LISTED_FILES:
                self._listed.append(finding)
        if finding.status == "unchecked":
            self._unchecked[finding.problem] += 1
        if info := finding.info:
            self._formats[finding.format] += 1
            self._widths.add(info.width)
            self._heights.add(info.height)
            if len(self._sizes) <= _MOST_COUNTED_SIZES:
                self._sizes[info.width, info.height] += 1
            self._orientations[info.orientation] += 1
        if isinstance(info, foveal.JpegInfo):
            self._color_spaces[info.color_space] += 1
            self._subsamplings[info.subsampling] += 1
            self._processes[info.process] += 1

    def lines(self) -> Iterator[str]:
        for finding in self._listed:
            yield printable(f"{finding.status:<14}{finding.path} {finding.problem}")
        if unlisted := self.bad_files - len(self._listed):
            yield f"and {unlisted:,} more, which --format csv or jsonl lists"
        if self._listed:
            yield ""
        if not self._statuses:
            yield "no image file was found"
        for label, value in self._table():
            yield f"{label:<14}{value}"

    def _table(self) -> Iterator[tuple[str, str]]:
        scanned = self._statuses.total()
        yield "files", f"{scanned:,} scanned, {self.bad_files:,} bad, {self.other_files:,} skipped"
        if scanned:
            yield "status", _shares(self._statuses, most=len(self._statuses))
        for problem, count in self._unchecked.most_common():
            yield "unchecked", f"{count:,}: each {problem}"
        if not self._sizes:
            return
        if set(self._formats) != {"JPEG"}:
            yield "format", _shares(self._formats)
        yield "width", self._widths.spread()
        yield "height", self._heights.spread()
        if len(self._sizes) > _MOST_COUNTED_SIZES:
            yield "size", f"more than {_MOST_COUNTED_SIZES:,} different ones"
        else:
            yield "size", _shares(Counter({f"{w}x{h}": n for (w, h), n in self._sizes.items()}), 4)
        yield "orientation", _shares(self._orientations)
        if not self._processes:
            return
        yield "color space", _shares(self._color_spaces)
        yield "subsampling", _shares(self._subsamplings)
        yield "process", _shares(self._processes)


def _shares(counts: Counter[Any], most: int = _MOST_SHOWN_VALUES) -> str:
    shown = counts.most_common(most)
    if others := counts.total() - sum(count for _, count in shown):
        shown.append(("others", others))
    return ", ".join(f"{value} ({count:,})" for value, count in shown)


class _Sides:
    def __init__(self) -> None:
        self._histogram = [0] * _SIDES
        self._longer: list[int] = []

    def add(self, side: int) -> None:
        if side < _SIDES:
            self._histogram[side] += 1
        else:
            self._longer.append(side)

    def spread(self) -> str:
        sides = [*range(_SIDES), *sorted(self._longer)]
        cumulative = np.cumsum(self._histogram + [1] * len(self._longer))
        ranks = [1, (cumulative[-1] + 1) // 2, cumulative[-1]]
        least, median, most = (sides[index] for index in np.searchsorted(cumulative, ranks))
        return f"{least} to {most}, median {median}"

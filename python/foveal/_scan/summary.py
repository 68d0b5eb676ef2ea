"""The totals of a scan, in memory that does not grow with the number of files."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from foveal._scan.findings import Finding
from foveal._scan.rows import printable

_MOST_LISTED_FILES = 100
_MOST_COUNTED_SIZES = 1000
_MOST_SHOWN_VALUES = 8
_SIDES = 2**16


class Summary:
    def __init__(self, other_files: int) -> None:
        self.other_files = other_files
        self.bad_files = 0
        self._listed: list[Finding] = []
        self._statuses: Counter[str] = Counter()
        self._widths = [0] * _SIDES
        self._heights = [0] * _SIDES
        self._sizes: Counter[tuple[int, int]] = Counter()
        self._orientations: Counter[int] = Counter()
        self._color_spaces: Counter[str] = Counter()
        self._subsamplings: Counter[str] = Counter()
        self._processes: Counter[str] = Counter()

    def add(self, finding: Finding) -> None:
        self._statuses[finding.status] += 1
        if finding.is_bad:
            self.bad_files += 1
            if len(self._listed) < _MOST_LISTED_FILES:
                self._listed.append(finding)
        if info := finding.info:
            self._widths[info.width] += 1
            self._heights[info.height] += 1
            if len(self._sizes) <= _MOST_COUNTED_SIZES:
                self._sizes[info.width, info.height] += 1
            self._orientations[info.orientation] += 1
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
        for label, value in self._table():
            yield f"{label:<14}{value}"

    def _table(self) -> Iterator[tuple[str, str]]:
        scanned = self._statuses.total()
        yield "files", f"{scanned:,} scanned, {self.bad_files:,} bad, {self.other_files:,} skipped"
        if scanned:
            yield "status", _shares(self._statuses, most=len(self._statuses))
        if not self._sizes:
            return
        yield "width", _spread(self._widths)
        yield "height", _spread(self._heights)
        if len(self._sizes) > _MOST_COUNTED_SIZES:
            yield "size", f"more than {_MOST_COUNTED_SIZES:,} different ones"
        else:
            yield "size", _shares(Counter({f"{w}x{h}": n for (w, h), n in self._sizes.items()}), 4)
        yield "orientation", _shares(self._orientations)
        yield "color space", _shares(self._color_spaces)
        yield "subsampling", _shares(self._subsamplings)
        yield "process", _shares(self._processes)


def _shares(counts: Counter[Any], most: int = _MOST_SHOWN_VALUES) -> str:
    shown = counts.most_common(most)
    if others := counts.total() - sum(count for _, count in shown):
        shown.append(("others", others))
    return ", ".join(f"{value} ({count:,})" for value, count in shown)


def _spread(histogram: list[int]) -> str:
    cumulative = np.cumsum(histogram)
    total = cumulative[-1]
    least, median, most = np.searchsorted(cumulative, [1, (total + 1) // 2, total])
    return f"{least} to {most}, median {median}"

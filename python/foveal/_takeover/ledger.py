"""The counts behind `stats()`.

Under `foveal run` each process keeps them in a mapped file. They then outlive a worker that is
killed or that leaves through `os._exit`, as most do, and counting costs no system call.
"""

import array
import contextlib
import json
import mmap
import os
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, TypedDict

# A row, a field of its OperatorStats and, for a declined call, the reason.
Key: TypeAlias = tuple[str, str, str]
Entry: TypeAlias = tuple[Key, float]

# In the place of the field "declined", for the calls on which foveal had nothing to gain.
SCREENED = "screened"

# Keys beyond these share one slot, which nobody reads.
_MAX_KEYS = 2047
_BYTES = 8 * (_MAX_KEYS + 1)


class OperatorStats(TypedDict):
    """One row of `stats()`."""

    calls: int
    """The calls that foveal served."""
    seconds: float
    """The CPU time that those took on the threads that called them."""
    declined: int
    """The calls that went to the original."""
    reasons: dict[str, int]
    """Why they did."""
    verified: int
    """The served calls that were compared with the original."""
    mismatches: int
    """Those that were not equal to it, or not accurate enough."""
    max_difference: float
    verified_seconds: float
    """What the verified calls took foveal, beside `original_seconds`."""
    original_seconds: float


class Ledger:
    """Numbers by key. `values[slot(key)]` is the number, and `values` changes in a forked child."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._slots: dict[Key, int] = {}
        # A forked child keeps its parent's too. Freeing a map closes its descriptor, whose number
        # is another file's by then if the program has closed them all, as a daemon does.
        self._maps: list[mmap.mmap] = []
        self._open()
        os.register_at_fork(after_in_child=self._open)

    def slot(self, key: Key) -> int:
        with self._lock:
            if key not in self._slots and len(self._slots) < _MAX_KEYS:
                self._slots[key] = len(self._slots)
                self._publish([key])
            return self._slots.get(key, _MAX_KEYS)

    def stats(self) -> dict[str, OperatorStats]:
        with self._lock:
            return summarize(zip(self._slots, self.values, strict=False))

    def reset(self) -> None:
        for slot in range(len(self._slots)):
            self.values[slot] = 0

    def _open(self) -> None:
        self._lock = threading.RLock()
        self._keys: Path | None = None
        self._maps.append(self._map_file() or mmap.mmap(-1, _BYTES))
        self.values: memoryview[float] = memoryview(self._maps[-1]).cast("d")
        self._publish(self._slots)

    def _map_file(self) -> mmap.mmap | None:
        if self._folder is None:
            return None
        try:
            descriptor, path = tempfile.mkstemp(suffix=".values", dir=self._folder)
            with open(descriptor, "r+b") as file:
                # Writing to a mapped hole would be a SIGBUS once the disk is full.
                file.write(bytes(_BYTES))
                file.flush()
                memory = mmap.mmap(descriptor, _BYTES)
        except OSError:  # The disk is full, or this process has outlived the run.
            return None
        self._keys = Path(path).with_suffix(".keys")
        return memory

    def _publish(self, keys: Iterable[Key]) -> None:
        if self._keys is None:
            return
        try:
            with self._keys.open("a") as file:
                file.writelines(json.dumps(key) + "\n" for key in keys)
        except OSError:
            self._keys = None


def read_ledgers(folder: Path) -> list[Entry]:
    """What all the processes have counted."""
    entries: list[Entry] = []
    for path in folder.glob("*.keys"):
        with contextlib.suppress(OSError):  # Something has cleaned the temporary folder.
            *lines, _unfinished = path.read_text().split("\n")
            values = array.array("d")
            with path.with_suffix(".values").open("rb") as file:
                values.fromfile(file, len(lines))
            entries.extend(zip(map(json.loads, lines), values, strict=True))
    return entries


def summarize(entries: Iterable[Entry]) -> dict[str, OperatorStats]:
    stats: dict[str, OperatorStats] = {}
    for (operator, field, reason), value in entries:
        row = stats.setdefault(operator, _empty_row())
        if field == "max_difference":
            row["max_difference"] = max(row["max_difference"], value)
        elif value and reason:
            row["declined"] += int(value)
            row["reasons"][reason] = row["reasons"].get(reason, 0) + int(value)
        elif value:
            row[field] += value if field.endswith("seconds") else int(value)  # type: ignore[literal-required]
    return dict(sorted(stats.items()))


def _empty_row() -> OperatorStats:
    return OperatorStats(
        calls=0,
        seconds=0.0,
        declined=0,
        reasons={},
        verified=0,
        mismatches=0,
        max_difference=0.0,
        verified_seconds=0.0,
        original_seconds=0.0,
    )

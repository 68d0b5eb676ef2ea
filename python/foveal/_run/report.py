"""The report that ends `foveal run`."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from foveal._takeover.counts import SAMPLES_ROW
from foveal._takeover.ledger import SCREENED, Entry, OperatorStats, summarize
from foveal._takeover.settings import Settings

# In a log, a row stays on one line.
_LOG_WIDTH = 200
# Below this share of the run, no speed-up of the served calls can be felt.
_LITTLE_SHARE = 0.01
# A speed-up is shown only if it rests on so many calls, and on so much of the original's time.
_MIN_TIMED_CALLS = 10
_MIN_TIMED_SECONDS = 0.005
_LIBRARIES = {"PIL", "torch", "torchcodec", "torchvision", "transformers"}


class Report:
    def __init__(self, entries: Sequence[Entry], cpu_seconds: float, settings: Settings) -> None:
        """`entries` and `cpu_seconds` are of all the program's processes."""
        everything = summarize(entries)
        self._rows = _used(everything)
        # Without the calls on which there was nothing to gain, which would drown the rest.
        self._table = _used(summarize(entry for entry in entries if entry[0][1] != SCREENED))
        self._seconds = self._total("seconds")
        # The time of a process that nobody waited for is not known.
        self._cpu_seconds = max(cpu_seconds, self._seconds, 1e-9)
        self._verify = settings.verify
        self._unknown_skips = sorted(settings.skip - everything.keys() - _LIBRARIES)
        self.wrong = [name for name, row in self._rows.items() if row["mismatches"]]

    def json(self) -> str:
        rows = {
            name: {
                "served": row["calls"],
                **row,
                "max_difference": min(row["max_difference"], 1e308),  # JSON has no infinity.
                "share": row["seconds"] / self._cpu_seconds,
                "speedup": _speedup(row),
            }
            for name, row in self._rows.items()
        }
        totals = {
            "cpu_seconds": self._cpu_seconds,
            "served": self._total("calls"),
            "seconds": self._seconds,
            "share": self._seconds / self._cpu_seconds,
            "declined": self._total("declined"),
            "verified": self._total("verified"),
            "mismatches": self._total("mismatches"),
        }
        return json.dumps({"format": 1, **totals, "rows": rows}, indent=2) + "\n"

    def text(self, stream: TextIO | None) -> str:
        """As it should look on `stream`."""
        table = self._drawn_table(stream is not None and stream.isatty()) if self._table else ""
        return table + "".join(f"foveal: {line}\n" for line in self._sentences())

    def _drawn_table(self, for_terminal: bool) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Table

        table = Table(title="foveal", title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
        table.add_column("call", overflow="fold")
        checks = ["largest difference", "speed-up", "mismatches"] if self._verify else []
        for heading in ["served", "CPU time", "of the run", *checks, "declined"]:
            table.add_column(heading, justify="right")
        table.add_column("why declined")
        for name, row in sorted(self._table.items(), key=lambda item: -item[1]["seconds"]):
            reasons = sorted(row["reasons"].items(), key=lambda item: -item[1])
            table.add_row(
                f"{name} (sum per sample)" if name == SAMPLES_ROW else name,
                str(row["calls"]),
                _duration(row["seconds"]) if row["calls"] else "",
                f"{row['seconds'] / self._cpu_seconds:.1%}" if row["calls"] else "",
                *(_verification(row) if self._verify else []),
                str(row["declined"]),
                "\n".join(f"{reason} ({count})" for reason, count in reasons),
            )
        drawn = io.StringIO()
        width = None if for_terminal else _LOG_WIDTH
        Console(file=drawn, markup=False, force_terminal=for_terminal, width=width).print(table)
        return drawn.getvalue()

    def _sentences(self) -> Iterator[str]:
        served, share = self._total("calls"), self._seconds / self._cpu_seconds
        if not self._rows:
            yield "the program called nothing that foveal takes over"
        elif not served:
            yield "no call was served, so the program ran at its usual speed"
        else:
            yield (
                f"served {_calls(served)} in {_duration(self._seconds)}, which is {share:.1%} of "
                f"the run's {_duration(self._cpu_seconds)} of CPU time"
            )
            if share < _LITTLE_SHARE and not self._verify:
                yield "there was little to do: nearly all of this run's time goes elsewhere"
        screened = self._total("declined") - sum(row["declined"] for row in self._table.values())
        if screened:
            yield f"also declined, with nothing to gain on them: {_calls(screened)}"
        for name in self._unknown_skips:
            yield f"nothing called {name} was there to skip"
        if self.wrong:
            yield f"verification FAILED for {', '.join(self.wrong)}"
        elif self._verify:
            yield f"calls compared with the original: {self._total('verified')}, and none differs"

    def _total(self, field: str) -> Any:
        rows = (row for name, row in self._rows.items() if name != SAMPLES_ROW)
        return sum(row[field] for row in rows)  # type: ignore[literal-required]


def _used(rows: dict[str, OperatorStats]) -> dict[str, OperatorStats]:
    return {name: row for name, row in rows.items() if row["calls"] or row["declined"]}


def _verification(row: OperatorStats) -> list[str]:
    if not row["verified"]:
        return ["", "", ""]
    speedup = _speedup(row)
    shown = f"{speedup:.1f}x" if speedup else "-"
    return [f"{row['max_difference']:.2g}", shown, str(row["mismatches"])]


def _speedup(row: OperatorStats) -> float | None:
    if row["verified"] < _MIN_TIMED_CALLS or row["original_seconds"] < _MIN_TIMED_SECONDS:
        return None
    return row["original_seconds"] / max(row["verified_seconds"], 1e-9)


def _calls(count: int) -> str:
    return f"{count:,} call{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"

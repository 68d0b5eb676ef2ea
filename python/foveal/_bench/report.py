"""Presents measured rows."""

import contextlib
import importlib.metadata
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

import foveal
from foveal._bench.summary import Mean

_PEER_PACKAGES = (
    "numpy",
    "torch",
    "torchvision",
    "pillow",
    "kornia-rs",
    "torchcodec",
    "lsnms",
    "onnxruntime",
    "opencv-python",
    "opencv-python-headless",
)


def describe_machine() -> dict[str, Any]:
    versions = {}
    for package in _PEER_PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return {"cpu": _cpu_name(), "foveal": foveal.build_info(), "peers": versions}


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale * 0.9995:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def tabulate(rows: list[dict[str, Any]]) -> Table:
    """One line for each peer of each workload, with the allocators side by side."""
    allocators = list(dict.fromkeys(row["allocator"] for row in rows))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("workload")
    for title in ("foveal", "floor", "peer", "time", "speed-up", "target"):
        table.add_column(title, justify="left" if title in ("peer", "target") else "right")
    for allocator in allocators[1:]:
        table.add_column(f"{allocator}\nmalloc", justify="right")
    by_workload: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in rows:
        by_workload.setdefault((row["suite"], row["name"]), []).append(row)
    for row, *repeats in by_workload.values():
        for line in _lines(row, repeats):
            table.add_row(*line)
    return table


def describe_mean(mean: Mean) -> str:
    text = f"{mean['suite'] or 'all'}: {format_ratio(mean['speedup'])} over {mean['rows']} row(s)"
    if mean["target"] is None:
        return text
    return f"{text}, {_met(mean['target'], mean['speedup'] >= mean['target'])}"


def _met(target: float, is_met: bool) -> str:
    return f"{format_ratio(target)} {'met' if is_met else 'MISSED'}"


def _lines(row: dict[str, Any], repeats: list[dict[str, Any]]) -> Iterator[list[str]]:
    if "skipped" in row:
        yield [f"{row['name']} (skipped: {row['skipped']})"]
        return
    floor = row["times_memory_floor"]
    start = [row["name"], format_seconds(row["seconds"]), format_ratio(floor) if floor else ""]
    if not row["peers"]:
        yield [*start, "none installed"]
    for index, peer in enumerate(row["peers"]):
        yield [
            *(start if index == 0 else ["", "", ""]),
            peer["name"] + (" *" if peer["name"] == row["fastest_peer"] else ""),
            format_seconds(peer["seconds"]),
            format_ratio(peer["speedup"]),
            _verdict(row, peer),
            *(format_ratio(repeat["peers"][index]["speedup"]) for repeat in repeats),
        ]


def _verdict(row: dict[str, Any], peer: dict[str, Any]) -> str:
    if peer["agrees"] is False:
        return "RESULTS DIFFER"
    return ", ".join(
        _met(target["target"], target["met"])
        for target in row["targets"]
        if target["against"] == peer["name"]
    )


def _cpu_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()

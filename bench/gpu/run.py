"""Times the CUDA kernels against torch and torchvision, and approves operators for `install()`."""

import contextlib
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import click
import torch
import torchvision
from workloads import Row, rows

import foveal
import foveal.torch
from foveal._bench.measure import median_seconds
from foveal._bench.report import format_ratio, format_seconds
from foveal.torch._cuda import record_approval

_ROUNDS = 7


def seconds_per_call(call: Callable[[], Any], repeats: int) -> float:
    """By device events around calls made back to back, so the host counts where it lags."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize()
    start.record()
    for _ in range(repeats):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / repeats


def agree(ours: Any, theirs: Any, row: Row) -> bool:
    tolerance = row.tolerance
    if isinstance(ours, tuple):
        # A position that rounds to the other side of a pixel has another derivative, so the
        # gradient of a grid may differ at a few points.
        (image, grid), (their_image, their_grid) = ours, theirs
        apart = (grid - their_grid).abs() > tolerance * their_grid.abs().max()
        return agree(image, their_image, row) and bool(apart.float().mean() < 1e-3)
    if row.absolute_tolerance is not None and ours.shape == theirs.shape:
        return bool(((ours - theirs).abs() <= row.absolute_tolerance).all())
    if tolerance == 0 or ours.shape != theirs.shape:
        return bool(torch.equal(ours, theirs))
    return bool((ours - theirs).abs().max() <= tolerance * theirs.abs().max())


@contextlib.contextmanager
def taken_over(operator: str) -> Iterator[None]:
    """Installs foveal as if the operator were approved, without touching the real approvals."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        record_approval([operator])
        with foveal.torch.enabled():
            foveal.torch.reset_stats()
            yield


def installed_speedup(row: Row, operator: str, their_seconds: float) -> float | None:
    """What torch's own call gains under install(): 0 if it goes wrong, None if it is declined."""
    expected = row.theirs()
    with taken_over(operator):
        if not agree(row.theirs(), expected, row):
            return 0
        if foveal.torch.stats()[operator]["calls"] == 0:
            return None
        return their_seconds / median_seconds([row.theirs], _ROUNDS, seconds_per_call)[0]


def measure(row: Row) -> tuple[list[str], float | None]:
    """The row's cells, and its speed-up under install()."""
    calls = [call for call in (row.ours, row.theirs, row.yardstick) if call]
    ours, theirs, *copy = median_seconds(calls, _ROUNDS, seconds_per_call)
    installed = installed_speedup(row, row.operator, theirs) if row.operator else None
    verdict = ""
    if row.target is not None:
        ratio = (copy[0] if copy else theirs) / ours
        goal = f"{ratio:.0%} of a copy; {row.target:.0%}" if copy else format_ratio(row.target)
        verdict = f"{goal} {'met' if ratio >= row.target else '**missed**'}"
    cells = [row.name, format_seconds(ours), format_seconds(theirs), format_ratio(theirs / ours)]
    return [*cells, verdict, "" if installed is None else format_ratio(installed)], installed


@click.command()
@click.option("--approve", is_flag=True, help="Let install() take over what is right and faster.")
def main(approve: bool) -> None:
    print(f"{torch.cuda.get_device_name()}, CUDA {foveal.build_info()['cuda']},", end=" ")
    print(f"torch {torch.__version__}, torchvision {torchvision.__version__}\n")
    print("| Workload | foveal | torch | Speed-up | Target | Installed |")
    print("| --- | ---: | ---: | ---: | --- | ---: |")
    wrong = []
    gains = defaultdict(list)
    for row in rows():
        if not agree(row.ours(), row.theirs(), row):
            wrong.append(row.name)
        cells, installed = measure(row)
        print(f"| {' | '.join(cells)} |", flush=True)
        if row.operator and installed is not None:
            gains[row.operator].append(installed)
    approved = [] if wrong else [name for name, ratios in gains.items() if min(ratios) > 1]
    print(f"\nRight and faster in every row that install() serves: {', '.join(approved) or 'none'}")
    if approve:
        print(f"Recorded in {record_approval(approved)}")
    if wrong:
        sys.exit(f"Results differ from torch's: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()

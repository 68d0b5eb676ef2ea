"""Measures in a process of its own, because malloc reads its settings only at start-up."""

import importlib
import json
import os
import pkgutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import foveal
from foveal._bench import suites
from foveal._bench.measure import measure
from foveal._bench.workload import Settings, Unavailable, Workload

# With these, glibc never returns memory to the system, so neither side pays for page faults.
_WARM_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
_WARM_HEAP_BYTES = 3 * 2**29


@dataclass(frozen=True)
class Job:
    patterns: Sequence[str]
    threads: int
    rounds: int
    photos: str | None
    allocator: str

    @property
    def settings(self) -> Settings:
        return Settings(self.threads, Path(self.photos) if self.photos else None)

    def workloads(self) -> Iterator[tuple[str, Workload]]:
        """The rows whose "suite: name" holds one of the patterns."""
        for module in pkgutil.iter_modules(suites.__path__):
            if module.name.startswith("_"):
                continue
            suite = importlib.import_module(f"{suites.__name__}.{module.name}")
            for workload in suite.workloads(self.settings):
                label = f"{module.name}: {workload.name}".lower()
                if not self.patterns or any(part.lower() in label for part in self.patterns):
                    yield module.name, workload

    def judged_suites(self) -> set[str]:
        """Those whose mean is held to its target: whole ones, measured as the targets are."""
        if self.threads != 1 or self.allocator == "default":
            return set()
        left_out = Counter(suite for suite, _ in replace(self, patterns=()).workloads())
        left_out.subtract(suite for suite, _ in self.workloads())
        return {suite for suite, count in left_out.items() if count == 0}


def run_in_child(job: Job) -> Iterator[dict[str, Any]]:
    """Yield each row as soon as it has been measured."""
    environment = {k: v for k, v in os.environ.items() if k not in _WARM_ALLOCATOR}
    environment["RAYON_NUM_THREADS"] = str(job.threads)  # kornia-rs has no other setting.
    if job.allocator == "warm":
        environment |= _WARM_ALLOCATOR
    command = [sys.executable, "-m", __name__, json.dumps(asdict(job))]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
        yield from map(json.loads, child.stdout or ())
    if child.returncode != 0:
        raise foveal.Error(f"bench: the measuring process ended with status {child.returncode}")


def _grow_heap() -> None:
    """Fault in the heap beforehand.

    Aligned allocations fragment it, so it would go on growing for several rounds, and whichever
    side came next would pay for the fresh pages.
    """
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    bytearray(min(_WARM_HEAP_BYTES, memory // 8))  # Unlike NumPy, this asks for no huge pages.


def _main(job: Job) -> None:
    # Whatever a peer prints must not mix with the rows.
    rows = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    foveal.set_num_threads(job.threads)
    if job.allocator == "warm":
        _grow_heap()
    for suite, workload in job.workloads():
        row: dict[str, Any] = {"suite": suite, "name": workload.name, "allocator": job.allocator}
        try:
            row |= measure(workload.prepare(), job.rounds)
        except Unavailable as reason:
            row["skipped"] = str(reason)
        if job.threads != 1 or job.allocator != "warm":
            row["targets"] = []
        print(json.dumps(row), file=rows, flush=True)


if __name__ == "__main__":
    _main(Job(**json.loads(sys.argv[1])))

"""Plots the time of NMS against the number of boxes, on one thread, for the installed peers."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import matplotlib.pyplot as plt

import foveal
from foveal._bench.measure import median_seconds
from foveal._bench.suites.detection import nms_case, scored_boxes
from foveal._bench.workload import Settings

COUNTS = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000)
TITLES = {
    "clustered": "Clustered round at most 300 objects",
    "scattered": "Scattered in 4096 x 4096",
}

# Each library's seconds by the number of boxes.
Curves: TypeAlias = dict[str, dict[int, float]]


def measure(kind: str, patience: float) -> Curves:
    curves: Curves = defaultdict(dict)
    too_slow: set[str] = set()
    for count in COUNTS:
        case = nms_case(Settings(threads=1, photos=None), *scored_boxes(kind, count))
        calls = {"foveal": case.call} | {
            p.name: p.call for p in case.peers if p.name not in too_slow
        }
        for name, seconds in zip(calls, median_seconds([*calls.values()], 3), strict=True):
            curves[name][count] = seconds
            print(f"{kind:10} {count:>9,} {name:13} {seconds * 1e3:10.3f} ms")
            if seconds > patience:
                too_slow.add(name)
    return curves


def draw(results: dict[str, Curves], path: Path) -> None:
    figure, panels = plt.subplots(1, len(results), figsize=(9, 3.8), sharey=True, layout="tight")
    for panel, (kind, curves) in zip(panels, results.items(), strict=True):
        for name, curve in curves.items():
            panel.loglog([*curve], [1e3 * s for s in curve.values()], marker=".", label=name)
        panel.set(title=TITLES[kind], xlabel="Boxes")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="Milliseconds")
    panels[0].legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="where to write the plot")
    parser.add_argument(
        "--patience",
        type=float,
        default=0.1,
        help="a peer gets no more boxes once a call takes this many seconds (default: 0.1)",
    )
    arguments = parser.parse_args()
    foveal.set_num_threads(1)
    draw({kind: measure(kind, arguments.patience) for kind in TITLES}, arguments.picture)


if __name__ == "__main__":
    main()

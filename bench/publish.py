"""Rewrites the tables of docs/performance.md and the README's chart from `foveal bench --json`."""

import json
import re
from pathlib import Path
from typing import Any, TextIO

import click
import matplotlib.pyplot as plt

from foveal._bench.report import describe_mean, format_ratio, format_seconds

DOCS = Path(__file__).parents[1] / "docs"

# The chart's rows: a workload, the peer that users have today, and the label.
HEADLINES = [
    ("nms, 5,000 clustered", "torchvision", "nms, 5,000 boxes"),
    ("roi_align, 1x256x200x304, 1,000 rois", "torchvision", "roi_align, 1,000 boxes"),
    ("grid_sample 8x64x128x128 flow", "torch", "grid_sample, 8x64x128x128"),
    ("grid_sample backward 8x64x128x128 flow", "torch", "its backward"),
    ("grid_sample 1x1x128x128x128 flow", "torch", "grid_sample, 128x128x128"),
    ("HWC to CHW, uint8 1080x1920x3", "torch", "HWC to CHW, uint8 1080p"),
    ("resize, uint8 1080p to 224x224, antialiased", "Pillow", "resize, 1080p to 224x224"),
    ("load_batch, train, near 500x375", "Pillow + transforms", "JPEGs to a training batch"),
    ("probe, from a file", "Pillow", "a JPEG file's size"),
]

Row = dict[str, Any]


def table_line(row: Row, cold: Row | None) -> str:
    def against(peer: Row) -> str:
        name = f"*{peer['name']}*" if peer["name"] == row["fastest_peer"] else peer["name"]
        text = f"{format_ratio(peer['speedup'])} {name}"
        for target in row["targets"]:
            if target["against"] == peer["name"]:
                missed = "" if target["met"] else ", **missed**"
                text += f" (target {format_ratio(target['target'])}{missed})"
        return text

    floor = row["times_memory_floor"]
    cells = [
        row["name"],
        format_seconds(row["seconds"]),
        format_ratio(floor) if floor else "",
        "; ".join(map(against, row["peers"])),
        format_ratio(cold["peers"][0]["speedup"]) if cold and cold["peers"] else "",
    ]
    return f"| {' | '.join(cells)} |"


def tables(run: dict[str, Any]) -> str:
    rows = [row for row in run["rows"] if "skipped" not in row]
    cold = {row["name"]: row for row in rows if row["allocator"] == "default"}
    versions = ", ".join(f"{name} {version}" for name, version in run["peers"].items())
    lines = [f"{run['cpu']} with {run['foveal']['simd']}; {run['foveal']['jpeg']}; {versions}."]
    means = "; ".join(map(describe_mean, run["geometric_means"]))
    lines += [
        "",
        f"The geometric mean against each row's fastest peer (in italics): {means}.",
    ]
    suite = None
    for row in (row for row in rows if row["allocator"] == "warm"):
        if row["suite"] != suite:
            suite = row["suite"]
            lines += [
                "",
                f"### {suite.upper() if suite in ('jpeg', 'png') else suite.capitalize()}",
                "",
            ]
            lines += ["| Workload | foveal | Floor | Speed-up | Default malloc |"]
            lines += ["| --- | ---: | ---: | --- | ---: |"]
        lines.append(table_line(row, cold.get(row["name"])))
    return "\n".join(lines)


def draw_chart(run: dict[str, Any]) -> None:
    speedups = {
        (row["name"], peer["name"]): peer["speedup"]
        for row in run["rows"]
        if row["allocator"] == "warm"
        for peer in row.get("peers", ())
    }
    values = [speedups[name, peer] for name, peer, _ in HEADLINES]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "foveal", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 0.26 * len(values) + 0.7), layout="constrained")
    bars = axes.barh([f"{label} ({peer})" for _, peer, label in HEADLINES], values, color="#3b6ea5")
    axes.bar_label(bars, [format_ratio(value) for value in values], padding=3)
    axes.set(xscale="log", xlim=(1, 2 * max(values)), xlabel="speed-up on one thread")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/speedups.svg", metadata={"Date": None, "Creator": None})


@click.command(help=__doc__)
@click.argument("results", type=click.File())
def main(results: TextIO) -> None:
    run = json.load(results)
    page = DOCS / "performance.md"
    between = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- end -->)", re.DOTALL)
    page.write_text(between.sub(lambda _: tables(run) + "\n", page.read_text()))
    draw_chart(run)


if __name__ == "__main__":
    main()

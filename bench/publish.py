"""Rewrites the tables of docs/performance.md and the README's figures. `make figures` runs it.

FOLDER holds operators.json from `foveal bench`, programs.txt from bench/programs/compare.py, and
examples.json from bench/examples.py.
"""

import itertools
import json
import math
import re
import statistics
from pathlib import Path
from typing import Any

import click
import matplotlib.pyplot as plt

from foveal._bench.report import format_ratio, format_seconds

DOCS = Path(__file__).parents[1] / "docs"

# The chart's groups, and what each program of bench/programs does.
LOADERS, PARTS, MODELS = "Data loaders", "Parts of models", "Whole programs"
PROGRAMS = {
    "image_folder": (LOADERS, "torchvision's ImageFolder"),
    "own_dataset": (LOADERS, "A hand-written Dataset"),
    "trivial_augment": (LOADERS, "With TrivialAugment"),
    "color_jitter": (LOADERS, "With ColorJitter"),
    "timm_train": (LOADERS, "timm, with RandAugment"),
    "timm_eval": (LOADERS, "timm, evaluation"),
    "webdataset_clip": (LOADERS, "webdataset, as for CLIP"),
    "multi_crop": (LOADERS, "Ten crops, as for DINO"),
    "transformers_default": (LOADERS, "Hugging Face, default processor"),
    "transformers_pillow": (LOADERS, "Hugging Face, Pillow processor"),
    "torchcodec_v2": (LOADERS, "TorchCodec with v2 transforms"),
    "png_segmentation": (LOADERS, "PNG images and masks"),
    "mask_upsampling": (PARTS, "Upsampling 100 masks"),
    "segmentation_head_step": (PARTS, "A segmentation head's step"),
    "volume_resampling": (PARTS, "Resampling a volume"),
    "compiled_warp": (PARTS, "A warp under torch.compile"),
    "tensor_color_jitter": (PARTS, "ColorJitter on tensors"),
    "tensor_blur": (PARTS, "GaussianBlur on tensors"),
    "deformable_convolution": (PARTS, "Deformable convolution"),
    "deformable_convolution_step": (PARTS, "The same, with backward"),
    "deformable_attention": (PARTS, "Deformable attention"),
}
COLORS = {LOADERS: "#3b6ea5", PARTS: "#5a9e6f", MODELS: "#c98a3c"}
# The sampling suite names these peers as their packages.
PEERS = {"opencv": "OpenCV", "onnxruntime": "ONNX Runtime"}
# What a call and a program may take, in times the original's.
ALLOWANCES = (1.1, 1.03)
VERDICT = re.compile(r"^(\w+) ([\d.]+)x of ([\d.]+)x +plain (\d+) ms$", re.MULTILINE)

Row = dict[str, Any]


def format_target(target: float) -> str:
    is_allowance = any(math.isclose(target, 1 / allowance) for allowance in ALLOWANCES)
    return "no slower" if is_allowance else format_ratio(target)


def describe_mean(mean: Row) -> str:
    text = f"{mean['suite'] or 'all rows'} {format_ratio(mean['speedup'])}"
    if mean["target"] is None:
        return text
    missed = ", **missed**" if mean["speedup"] < mean["target"] else ""
    return f"{text} (target {format_ratio(mean['target'])}{missed})"


def table_line(row: Row, cold: Row | None, has_floor: bool) -> str:
    def against(peer: Row) -> str:
        name = PEERS.get(peer["name"], peer["name"])
        if peer["name"] == row["fastest_peer"]:
            name = f"*{name}*"
        text = f"{format_ratio(peer['speedup'])} {name}"
        for target in row["targets"]:
            if target["against"] == peer["name"]:
                missed = "" if target["met"] else ", **missed**"
                text += f" (target {format_target(target['target'])}{missed})"
        return text

    floor = row["times_memory_floor"]
    cells = [
        row["name"],
        format_seconds(row["seconds"]),
        *[format_ratio(floor) if floor else ""] * has_floor,
        "; ".join(map(against, row["peers"])),
        format_ratio(cold["peers"][0]["speedup"]) if cold and cold["peers"] else "",
    ]
    return f"| {' | '.join(cells)} |"


def operator_tables(run: dict[str, Any]) -> str:
    rows = [row for row in run["rows"] if "skipped" not in row]
    cold = {row["name"]: row for row in rows if row["allocator"] == "default"}
    versions = ", ".join(f"{name} {version}" for name, version in run["peers"].items())
    lines = [f"{run['cpu']} with {run['foveal']['simd']}; {run['foveal']['jpeg']}; {versions}."]
    means = "; ".join(map(describe_mean, run["geometric_means"]))
    lines += [
        "",
        f"The geometric mean against each row's fastest peer (in italics): {means}.",
    ]
    warm = (row for row in rows if row["allocator"] == "warm")
    for suite, group in itertools.groupby(warm, lambda row: row["suite"]):
        members = list(group)
        has_floor = any(row["times_memory_floor"] for row in members)
        lines += [
            "",
            f"### {suite.upper() if suite in ('jpeg', 'png') else suite.capitalize()}",
            "",
            f"| Workload | foveal |{' Floor |' * has_floor} Speed-up | Default malloc |",
            f"| --- | ---: |{' ---: |' * has_floor} --- | ---: |",
            *(table_line(row, cold.get(row["name"]), has_floor) for row in members),
        ]
    return "\n".join(lines)


def read_programs(output: str) -> list[Row]:
    rows = [
        {"name": name, "speedup": float(speedup), "target": float(target), "plain": int(ms) / 1e3}
        for name, speedup, target, ms in VERDICT.findall(output)
    ]
    if missing := PROGRAMS.keys() - {row["name"] for row in rows}:
        raise click.ClickException(f"These did not run, or differ: {', '.join(sorted(missing))}")
    return rows


def measured_cells(row: Row) -> str:
    target = format_target(row["target"])
    missed = ", **missed**" if row["speedup"] < row["target"] else ""
    return f"{format_seconds(row['plain'])} | {format_ratio(row['speedup'])} | {target}{missed}"


def loaders_mean(rows: list[Row]) -> float:
    loaders = (row for row in rows if PROGRAMS[row["name"]][0] == LOADERS)
    return statistics.geometric_mean(row["speedup"] for row in loaders)


def program_table(rows: list[Row]) -> str:
    lines = ["| Program | Is | Plain | Speed-up | Target |", "| --- | --- | ---: | ---: | --- |"]
    for row in rows:
        lines.append(f"| `{row['name']}` | {PROGRAMS[row['name']][1]} | {measured_cells(row)} |")
    mean = format_ratio(loaders_mean(rows))
    return "\n".join([*lines, "", f"The geometric mean of the loaders is {mean}."])


def example_table(rows: list[Row]) -> str:
    lines = [
        "| Program | Work | Speed-up | Target | Process |",
        "| --- | ---: | ---: | --- | --- |",
    ]
    for row in rows:
        process = "{:.1f} s to {:.1f} s".format(*row["process"])
        lines.append(f"| {row['name']} | {measured_cells(row)} | {process} |")
    return "\n".join(lines)


def draw_chart(programs: list[Row], examples: list[Row]) -> None:
    bars = [(*PROGRAMS[row["name"]], row["speedup"]) for row in programs]
    bars += [(MODELS, row["name"], row["speedup"]) for row in examples]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "foveal", "font.size": 8})
    figure, panels = plt.subplots(1, 2, figsize=(9.5, 3.6), layout="constrained")
    for axes, groups in zip(panels, [(LOADERS,), (PARTS, MODELS)], strict=True):
        shown = [bar for bar in bars if bar[0] in groups]
        for group in groups:
            labels, values = zip(*(bar[1:] for bar in shown if bar[0] == group), strict=True)
            lengths = [value - 1 for value in values]
            axes.barh(labels, lengths, left=1, color=COLORS[group], label=group)
            for label, value in zip(labels, values, strict=True):
                axes.text(max(value, 1), label, f" {format_ratio(value)}", va="center")
        longest = max(bar[2] for bar in shown)
        axes.set(xscale="log", xlim=(0.9 if len(groups) > 1 else 1, longest**1.15))
        axes.set_xlabel("speed-up under foveal run, on one thread")
        axes.set_xticks([x for x in (1, 2, 3, 5, 10, 30, 100) if x < longest**1.15])
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.minorticks_off()
        axes.invert_yaxis()
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/speedups.svg", metadata={"Date": None, "Creator": None})


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    programs = read_programs((folder / "programs.txt").read_text())
    examples = json.loads((folder / "examples.json").read_text())
    tables = {
        "programs": program_table(programs),
        "examples": example_table(examples),
        "operators": operator_tables(json.loads((folder / "operators.json").read_text())),
    }
    page = DOCS / "performance.md"
    between = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(between.sub(lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", page.read_text()))
    readme = DOCS.parent / "README.md"
    headline = f"{loaders_mean(programs):.1f}"
    readme.write_text(re.sub(r"(?<=loaders run about )[\d.]+", headline, readme.read_text()))
    draw_chart(programs, examples)


if __name__ == "__main__":
    main()

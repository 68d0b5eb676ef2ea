"""Times plain PyTorch programs under `python` and under `foveal run`, and compares their results.

Each program ends its output with "result: <numbers>" and "seconds: <time of its work>". That time
covers every step of the work, not only what foveal takes over. The process's time adds Python's
start, the imports and the making of the inputs.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click
from rich import box
from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).parents[1]


class Program(NamedTuple):
    name: str
    command: str
    target: float
    tolerance: float = 0.0  # Relative, between the two results.


NO_SLOWER = 1 / 1.03
PROGRAMS = [
    Program("ImageFolder epoch", "examples/image_folder_epoch.py", 1.9),
    Program("YOLO post-processing alone", "examples/yolo_validation.py", 10),
    Program("3-D registration", "examples/registration_3d.py", 2.5, 1e-3),
    Program("Faster R-CNN inference", "examples/faster_rcnn_inference.py", 1.15, 1e-4),
    Program("Deformable DETR inference", "examples/deformable_detr_inference.py", 1.15, 1e-4),
    Program("ResNet-18 training", "bench/training_step.py resnet18", NO_SLOWER),
    Program("Swin-T training", "bench/training_step.py swin_t", NO_SLOWER),
]


class Run(NamedTuple):
    result: list[float]
    work_seconds: float
    process_seconds: float


def run(program: Program, launcher: list[str], threads: int) -> Run:
    command = [sys.executable, *launcher, *program.command.split()]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    start = time.perf_counter()
    process = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    process_seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise click.ClickException(f"{' '.join(command)} failed:\n{process.stderr}")
    result, seconds = (line.split()[1:] for line in process.stdout.splitlines()[-2:])
    return Run([float(number) for number in result], float(seconds[0]), process_seconds)


def agree(program: Program, plain: Run, ours: Run) -> bool:
    return len(plain.result) == len(ours.result) and all(
        math.isclose(a, b, rel_tol=program.tolerance)
        for a, b in zip(plain.result, ours.result, strict=True)
    )


def medians(runs: tuple[Run, ...]) -> tuple[float, float]:
    return (
        statistics.median(run.work_seconds for run in runs),
        statistics.median(run.process_seconds for run in runs),
    )


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=1, show_default=True)
@click.option(
    "--json", "json_path", type=click.Path(path_type=Path), help="Also write them as JSON."
)
def main(pattern: str, rounds: int, threads: int, json_path: Path | None) -> None:
    chosen = [program for program in PROGRAMS if pattern.lower() in program.name.lower()]
    if not chosen:
        names = ", ".join(program.name for program in PROGRAMS)
        raise click.BadParameter(f"it is part of none of: {names}", param_hint="PATTERN")
    headings = "program", "plain", "foveal", "speed-up", "target", "process", "results"
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    all_agree, rows = True, []
    for program in chosen:
        click.echo(f"{program.name} ...", err=True)
        pairs = [
            (run(program, [], threads), run(program, ["-m", "foveal", "run"], threads))
            for _ in range(rounds)
        ]
        (plain, plain_process), (ours, our_process) = map(medians, zip(*pairs, strict=True))
        agrees = all(agree(program, *pair) for pair in pairs)
        all_agree &= agrees
        figures = {"plain": plain, "speedup": plain / ours, "process": (plain_process, our_process)}
        rows.append({"name": program.name, "target": program.target, **figures})
        table.add_row(
            program.name,
            f"{plain:.3f} s",
            f"{ours:.3f} s",
            f"{plain / ours:.2f}x",
            f"{program.target:.3g}x" + ("" if plain / ours >= program.target else " missed"),
            f"{plain_process:.1f} s to {our_process:.1f} s",
            "agree" if agrees else "DIFFER",
        )
    Console(width=110).print(table)
    if json_path:
        json_path.write_text(json.dumps(rows, indent=2))
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()

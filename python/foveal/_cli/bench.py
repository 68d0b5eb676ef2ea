"""`foveal bench`."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress

from foveal._bench import report
from foveal._bench.summary import geometric_means
from foveal._bench.worker import Job, run_in_child


@click.command("bench")
@click.argument("patterns", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option("--list", "list_only", is_flag=True, help="Name the workloads and stop.")
@click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    default=1,
    show_default=True,
    help="Threads for foveal and the peers. The targets are for one.",
)
@click.option(
    "--rounds", type=click.IntRange(1), default=9, show_default=True, help="Timed rounds."
)
@click.option(
    "--allocator",
    type=click.Choice(["warm", "default", "both"]),
    default="both",
    show_default=True,
    help="A warm malloc keeps its pages, for both sides. The targets are for that one.",
)
@click.option(
    "--photos",
    type=click.Path(exists=True, file_okay=False),
    help="A folder of JPEG files for the image rows.  [default: $FOVEAL_DATA/photos]",
)
def command(
    patterns: tuple[str, ...],
    as_json: bool,
    list_only: bool,
    threads: int,
    rounds: int,
    allocator: str,
    photos: str | None,
) -> None:
    """Time foveal against whichever of its peers are installed.

    PATTERNS keep the workloads whose names hold one of them. The exit status is 1 if a result
    differs from a peer's; a missed speed target is only marked.
    """
    job = Job(patterns, threads, rounds, photos or _default_photos(), allocator)
    names = [f"{suite}: {workload.name}" for suite, workload in job.workloads()]
    if not names:
        raise click.UsageError(f"no workload matches {' or '.join(patterns)}; try --list")
    if list_only:
        click.echo("\n".join(names))
        return

    rows = _measure(job, len(names))
    machine = report.describe_machine()
    means = geometric_means(rows, job.judged_suites())
    if as_json:
        run = {**machine, "threads": threads, "rows": rows, "geometric_means": means}
        click.echo(json.dumps(run, indent=2))
    else:
        _print_table(machine, threads, rows)
        if means:
            click.echo("*: the row's fastest peer. The geometric mean against those:")
            click.echo("\n".join(f"  {report.describe_mean(mean)}" for mean in means))
    if any(peer["agrees"] is False for row in rows for peer in row.get("peers", ())):
        raise click.ClickException("a result differs from a peer's")


def _default_photos() -> str | None:
    data = os.environ.get("FOVEAL_DATA")
    return str(folder) if data and (folder := Path(data, "photos")).is_dir() else None


def _measure(job: Job, count: int) -> list[dict[str, Any]]:
    allocators = ["warm", "default"] if job.allocator == "both" else [job.allocator]
    console = Console(stderr=True)
    rows = []
    # It is redrawn between rows only, so that no thread competes with the measurement.
    with Progress(
        console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    ) as progress:
        bar = progress.add_task("measuring", total=count * len(allocators))
        for allocator in allocators:
            for row in run_in_child(dataclasses.replace(job, allocator=allocator)):
                rows.append(row)
                progress.update(bar, advance=1, refresh=True)
    return rows


def _print_table(machine: dict[str, Any], threads: int, rows: list[dict[str, Any]]) -> None:
    build = machine["foveal"]
    click.echo(f"foveal {build['version']}, {build['simd']}, {threads} thread(s), {machine['cpu']}")
    click.echo(", ".join(f"{name} {version}" for name, version in machine["peers"].items()))
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(report.tabulate(rows))
    if any(row.get("times_memory_floor") for row in rows):
        click.echo("floor: foveal's time over that of a memcpy which moves as many bytes.")

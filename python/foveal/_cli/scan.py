"""`foveal scan`."""

import contextlib
import functools
import io
import itertools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

import foveal
from foveal._jpeg import MAX_PIXELS
from foveal._scan import rows
from foveal._scan.findings import Finding, inspect
from foveal._scan.pool import map_in_order
from foveal._scan.summary import Summary
from foveal._scan.walk import find_images

_WRITERS = {"csv": rows.csv_writer, "jsonl": rows.json_lines_writer}


@click.command("scan")
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(readable=False), metavar="PATH..."
)
@click.option("--check", is_flag=True, help="Decode all of each file's data, to find damage.")
@click.option(
    "--format",
    "row_format",
    type=click.Choice(["table", *_WRITERS]),
    help="A summary alone, or also a row for each file.  [default: --output's suffix, or table]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows here instead of to standard output.",
)
@click.option(
    "--max-pixels",
    type=click.IntRange(1, 2**63 - 1),
    default=MAX_PIXELS,
    metavar="N",
    help="A larger image is a bad file.  [default: 2^28]",
)
@click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    help="Files read at once. More help on a network drive.  [default: foveal's thread count]",
)
def command(
    paths: tuple[str, ...],
    check: bool,
    row_format: str | None,
    output: Path | None,
    max_pixels: int,
    threads: int | None,
) -> None:
    """Report the sizes, orientations and bad files of a data set.

    It reads the headers of every image in the files and folders given: JPEG and PNG by itself, and
    others through Pillow. The exit status is 1 if a file is bad, or if there is no image.
    """
    writer = _WRITERS.get(row_format or (output.suffix[1:].lower() if output else ""))
    if output and not writer:
        raise click.UsageError("--output needs --format csv or jsonl, or a name that ends so")
    rows_on_stdout = writer is not None and output is None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    try:
        with _open_for_rows(output) as stream:
            summary = _scan(
                paths,
                functools.partial(inspect, check=check, max_pixels=max_pixels),
                writer(stream) if writer else None,
                threads or foveal.get_num_threads(),
                chunk=1 if check else 128,
                show_progress=not (rows_on_stdout and sys.stdout.isatty()),
            )
            stream.flush()
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        raise click.ClickException(f"cannot write the rows: {error}") from error

    click.echo("\n".join(summary.lines()), err=rows_on_stdout)
    sys.exit(0 if summary.has_passed else 1)


def _open_for_rows(output: Path | None) -> contextlib.AbstractContextManager[TextIO]:
    if output is None:
        return contextlib.nullcontext(sys.stdout)
    return output.open("w", encoding="utf-8", newline="")


def _scan(
    paths: Sequence[str],
    inspect_file: Callable[[str], Finding],
    write_row: Callable[[Finding], object] | None,
    threads: int,
    chunk: int,
    show_progress: bool,
) -> Summary:
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (show_progress and console.is_terminal),
    ) as progress:
        bar = progress.add_task("listing", total=None)
        listing = find_images(paths, threads, lambda count: progress.update(bar, completed=count))
        total = len(listing.unreadable) + len(listing.files)
        progress.reset(bar, total=total, description="reading")
        findings = itertools.chain(
            listing.unreadable, map_in_order(inspect_file, listing.files, threads, chunk)
        )
        summary = Summary(listing.other_files)
        for finding in progress.track(findings, total, task_id=bar):
            summary.add(finding)
            if write_row:
                write_row(finding)
    return summary

"""`foveal run`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from foveal import _run
from foveal._run.child import exit_like, run_child
from foveal._run.ledger import read_ledgers
from foveal._run.report import print_report


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option(
    "--verify",
    is_flag=True,
    help="Also run the original on each call, compare, and fail if the results differ.",
)
@click.option(
    "--no-thresholds",
    is_flag=True,
    help="Serve even the calls that the original would finish sooner.",
)
@click.option("-m", "is_module", is_flag=True, help="PROGRAM is a module, as for python -m.")
@click.argument("program")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(
    verify: bool, no_thresholds: bool, is_module: bool, program: str, arguments: tuple[str, ...]
) -> None:
    """Run an unmodified PyTorch program on foveal.

    PROGRAM is a Python script, or a command that starts Python, such as torchrun. Its arguments,
    signals and exit code pass through, and its worker processes run on foveal too. A report of what
    foveal took over goes to stderr.
    """
    launch = [*_launcher(program, is_module), program, *arguments]
    with tempfile.TemporaryDirectory(prefix="foveal-run-", ignore_cleanup_errors=True) as ledgers:
        status = run_child(launch, _environment(ledgers, verify, no_thresholds))
        stats = read_ledgers(Path(ledgers))
    print_report(stats, verify=verify)
    exit_like(status or int(any(row["mismatches"] for row in stats.values())))


def _launcher(program: str, is_module: bool) -> list[str]:
    if is_module:
        return [sys.executable, "-m"]
    if program == "-" or (os.path.exists(program) and not _is_binary(program)):
        return [sys.executable, "--"]
    if shutil.which(program):
        return []
    raise click.BadParameter(f"there is no file {program!r}", param_hint="PROGRAM")


def _is_binary(path: str) -> bool:
    """Such as .venv/bin/python. A script may be executable too, and still runs in our Python."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _environment(ledgers: str, verify: bool, no_thresholds: bool) -> dict[str, str]:
    startup = str(Path(_run.__file__).with_name("startup"))
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")])),
        _run.LEDGERS_VARIABLE: ledgers,
        _run.VERIFY_VARIABLE: "1" if verify else "",
        _run.NO_THRESHOLDS_VARIABLE: "1" if no_thresholds else "",
    }
